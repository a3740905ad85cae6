"""The five architectures. The paper gives no layer sizes that can be read, so the default sizes are ours."""

from minicaps.models.base import CapsuleModel, Model
from minicaps.models.capsnet import CapsNet
from minicaps.models.catalogue import MODELS
from minicaps.models.cnn import CNN
from minicaps.models.improved import Improved
from minicaps.models.lstm import LSTM
from minicaps.models.zhao import Zhao

__all__ = ["CNN", "LSTM", "MODELS", "CapsNet", "CapsuleModel", "Improved", "Model", "Zhao"]
