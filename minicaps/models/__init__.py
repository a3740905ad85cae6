"""The paper's five architectures, and a shallow one. The paper gives no readable layer sizes, so these are ours."""

from minicaps.models.base import CapsuleModel, Model
from minicaps.models.capsnet import CapsNet
from minicaps.models.catalogue import MODELS
from minicaps.models.cnn import CNN
from minicaps.models.improved import Improved
from minicaps.models.lstm import LSTM
from minicaps.models.shallow import Shallow
from minicaps.models.zhao import Zhao

__all__ = ["CNN", "LSTM", "MODELS", "CapsNet", "CapsuleModel", "Improved", "Model", "Shallow", "Zhao"]
