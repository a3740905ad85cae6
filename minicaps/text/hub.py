"""The token table and the tokeniser of a Hugging Face model. Its other layers are never read or run."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from minicaps.errors import MinicapsError
from minicaps.kernels import Array

# How the table's name ends in BERT and its relatives, Llama's, GPT-2, T5, and two kinds of static model
TABLE_NAMES = (
    ".word_embeddings.weight",
    ".embed_tokens.weight",
    ".wte.weight",
    ".shared.weight",
    ".embedding.weight",
    ".embeddings",
)
MEANINGLESS_TOKENS = ("[UNK]", "<unk>", "▁", "Ġ")  # unknown, or a space alone


def read_token_table(name: str) -> tuple[str, Array]:
    """The text of tokenizer.json, and the table [tokens, E], from a folder or else from the Hub."""
    tokenizer = _file(name, "tokenizer.json").read_text("utf-8", "replace")
    tokens = max(_compiled(tokenizer).get_vocab().values(), default=0) + 1
    _library("ml_dtypes")  # teaches NumPy bfloat16
    try:
        with safe_open(_file(name, "model.safetensors"), framework="numpy") as file:
            keys = [key for key in file.keys() if f".{key}".endswith(TABLE_NAMES)]  # noqa: SIM118 (not a dict)
            table = file.get_tensor(keys[0]).astype(np.float32, copy=False) if keys else None
    except (SafetensorError, TypeError, AttributeError) as error:  # the last two: a dtype that NumPy lacks
        raise MinicapsError(f"model.safetensors cannot be read ({error})") from None
    if table is None or table.ndim != 2 or len(table) < tokens or not np.isfinite(table).all():
        raise MinicapsError(
            f"model.safetensors has no table with a finite vector for each of {tokens:,} tokens"
        )
    return tokenizer, table


def token_numbers(tokenizer_json: str) -> Callable[[str], list[int]]:
    """A function from a word to its tokens. Some tokenisers know a word by the space before it."""
    tokenizer = _compiled(tokenizer_json)
    skipped = set(map(tokenizer.token_to_id, MEANINGLESS_TOKENS))
    return lambda word: [
        n for n in tokenizer.encode(f" {word}", add_special_tokens=False).ids if n not in skipped
    ]


def _compiled(tokenizer_json: str) -> Any:
    library = _library("tokenizers")
    if not hasattr(library.Tokenizer, "compile"):
        raise MinicapsError("this needs tokenizers 1.0 or later: pip install --upgrade tokenizers")
    try:
        tokenizer = library.Tokenizer.from_str(tokenizer_json)
        tokenizer.padding = None
        return tokenizer.compile()
    except Exception as error:  # the library has no class of its own for these
        raise MinicapsError(f"tokenizer.json cannot be read ({error})") from None


def _file(name: str, file: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        if not (folder / file).is_file():
            raise MinicapsError(f"the folder has no {file}")
        return folder / file
    hub = _library("huggingface_hub")
    try:
        return Path(hub.hf_hub_download(name, file))
    except Exception as error:  # the network, the name, or a model that has no such file
        cause = type(error).__name__
        raise MinicapsError(f"no such folder, and the Hugging Face Hub gave no {file} ({cause})") from None


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise MinicapsError(f'Hugging Face vectors need {name}: pip install "minicaps[hub]"') from None
