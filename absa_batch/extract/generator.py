"""Free, greedy decoding through transformers, as the papers do it.

It runs what the engine cannot: mBART, XGLM, answers in word indexes, and each task's own prompt.
"""

from collections.abc import Sequence
from functools import partial
from itertools import batched, pairwise
from typing import Any

import torch
import transformers
from rapidfuzz.distance import Levenshtein
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence

from absa_batch.extract.checkpoint import Checkpoint
from absa_batch.extract.codec import Codec, Mention, Prompt, Tokens, from_ids, to_ids
from absa_batch.extract.formats import ModelFormat
from absa_batch.extract.locate import occurrences
from absa_batch.extract.ops import TorchOps

_BATCH_SIZE = 32
_MAX_STEPS = 256


def quiet_transformers() -> None:
    """Keep its load reports and progress bars out of the output."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def load_model(name: object, dropout: float | None = None) -> Any:
    """A sequence-to-sequence or causal model, from a folder or the hub, in fp32."""
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    for setting in ("dropout_rate", "dropout", "attention_dropout"):
        if dropout is not None and hasattr(config, setting):
            setattr(config, setting, dropout)
    kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(name, config=config, dtype=torch.float32, trust_remote_code=False)
    # transformers marks mT5's head as tied regardless, and would then overwrite it.
    model.config.tie_word_embeddings = model.get_output_embeddings().weight is model.get_input_embeddings().weight
    return model


def first_token(model: Any) -> int:
    """What an answer, or a causal model's prompt, begins with."""
    start = getattr(model.config, "decoder_start_token_id", None)
    return int(model.config.eos_token_id if start is None else start)


def padded(sequences: Sequence[Tokens], device: torch.device, side: str = "right") -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids, padded with zero, and which of them are real."""
    ids = pad_sequence([torch.from_numpy(to_ids(tokens)) for tokens in sequences], True, -1, side).to(device)
    return ids.clamp(min=0), ids >= 0


class _Recorder(transformers.LogitsProcessor):  # type: ignore[misc]
    """Keeps the chosen tokens' log probabilities, and not every step's whole vocabulary."""

    def __init__(self) -> None:
        self.steps: list[torch.Tensor] = []

    def __call__(self, _: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        self.steps.append(logits.log_softmax(1).amax(1))
        return logits


class Generator:
    """A transformers model, asked for one task."""

    def __init__(self, model: Any, model_format: ModelFormat, tokenizer: Tokenizer, task: str = "aste") -> None:
        self._model, self._tokenizer = model, tokenizer
        self.codec = Codec(model_format, tokenizer, model.config.eos_token_id, task)

    @classmethod
    def load(cls, checkpoint: Checkpoint, ops: TorchOps, task: str = "aste") -> Generator:
        """The checkpoint, on the device of `ops`."""
        quiet_transformers()
        model = load_model(checkpoint.folder).to(ops.device, ops.dtype).eval()
        return cls(model, checkpoint.format, checkpoint.tokenizer(), task)

    def spell(self, tokens: Tokens) -> str:
        """Tokens as the metric compares them: in lower case, without spaces."""
        return "".join(self._tokenizer.decode(to_ids(tokens).tolist(), False).lower().split())

    @torch.inference_mode()
    def _generate(self, prompts: Sequence[Tokens]) -> list[tuple[Tokens, list[float]]]:
        model, eos, first = self._model, self.codec.eos, first_token(self._model)
        causal = not model.config.is_encoder_decoder
        ids, real = padded([chr(first) * causal + p for p in prompts], model.device, "left" if causal else "right")
        room = getattr(model.config, "max_position_embeddings", 1 << 20) - (ids.shape[1] if causal else 1)
        steps = min(_MAX_STEPS, room, ids.shape[1] * self.codec.steps_per_token)
        # A base model's own settings may ask for beams, sampling or a forced language.
        model.generation_config = transformers.GenerationConfig(
            decoder_start_token_id=first, eos_token_id=ord(eos), pad_token_id=ord(eos)
        )
        recorder = _Recorder()
        said = model.generate(ids, attention_mask=real.long(), max_new_tokens=steps, logits_processor=[recorder])
        log_probs = torch.stack(recorder.steps, 1).tolist()
        answers = (from_ids(row).partition(eos) for row in said[:, ids.shape[1] if causal else 1 :].tolist())
        return [(answer + end, chances) for (answer, end, _), chances in zip(answers, log_probs, strict=True)]

    def _resolve(self, prompt: Prompt, span: Tokens) -> Tokens:
        """The text's own tokens for a span that is given by its indexes, or is misspelt."""
        words = [prompt.tokens[start:end] for start, end in pairwise(prompt.word_starts)]
        if span and self.codec.format.indexes:
            first, _, last = self.spell(span).partition(",")
            valid = first.isdecimal() and last.isdecimal() and int(first) <= int(last) < len(words)
            return "".join(words[int(first) : int(last) + 1]) if valid else span
        if span and self.codec.format.repair and not occurrences(prompt, span):
            wanted, length = self.spell(span), len(self._tokenizer.decode(to_ids(span).tolist()).split()) or 1
            runs = ("".join(words[start : start + length]) for start in range(len(words)))
            return min(runs, key=lambda run: Levenshtein.distance(self.spell(run), wanted))
        return span

    def triplets(self, prompts: Sequence[Prompt]) -> list[tuple[list[Mention], list[float]]]:
        """The tuples said to each prompt, and the log probability of each step."""
        order = sorted(range(len(prompts)), key=lambda i: len(prompts[i].tokens))
        found = {}
        for rows in batched(order, _BATCH_SIZE, strict=False):
            for row, (answer, log_probs) in zip(rows, self._generate([prompts[i].tokens for i in rows]), strict=True):
                resolve = partial(self._resolve, prompts[row])
                mentions = [
                    said._replace(aspect=said.aspect and resolve(said.aspect), opinion=resolve(said.opinion))
                    for said in self.codec.parse(answer)
                ]
                found[row] = (mentions, log_probs)
        return [found[row] for row in range(len(prompts))]
