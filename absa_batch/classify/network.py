"""The encoder that turns a review into windows of features, and the head that turns those into a polarity.

Shapes: W windows, T tokens, D encoder width, F filters, U GRU units, R reviews.
"""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from absa_batch.classify.design import Head, Layers

_POOL = 2
_ENCODER_TOKENS = 1024

Windows = list[Tensor]
"""One review: for each window, its tokens' features."""


class Encoder(nn.Module):
    """A BERT-like model and its tokenizer."""

    def __init__(self, name: object, window_tokens: int, layers: Layers = None) -> None:
        super().__init__()
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        depth = config.num_hidden_layers
        config.num_hidden_layers = -(-2 * depth // 3) if layers == "auto" else min(layers or depth, depth)
        self.model = transformers.AutoModel.from_pretrained(
            name, config=config, dtype=torch.float32, trust_remote_code=False
        )
        self.model.pooler = None
        self.width: int = config.hidden_size
        # What the tokenizer puts round a text, such as [CLS] and [SEP].
        probe = self.tokenizer("a", return_special_tokens_mask=True)
        first = probe.special_tokens_mask.index(0)
        self._before = probe.input_ids[:first]
        self._after = probe.input_ids[first + probe.special_tokens_mask.count(0) :]
        self._room = max(1, window_tokens - len(self._before) - len(self._after))

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Each text's token ids, in as few windows as hold them, of about equal length."""
        split = []
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        for ids in self.tokenizer(list(texts), **options).input_ids if texts else []:
            count = max(1, -(-len(ids) // self._room))
            parts = (ids[len(ids) * n // count : len(ids) * (n + 1) // count] for n in range(count))
            split.append([self._before + part + self._after or [self.tokenizer.unk_token_id] for part in parts])
        return split

    def forward(self, texts: Sequence[str]) -> list[Windows]:
        reviews = self.windows(texts)
        todo = sorted({tuple(window) for review in reviews for window in review}, key=lambda w: (len(w), w))
        pad = self.tokenizer.pad_token_id or 0
        features: dict[tuple[int, ...], Tensor] = {}
        while todo:
            batch = [todo.pop() for _ in range(min(len(todo), max(1, _ENCODER_TOKENS // len(todo[-1]))))]
            ids_WT = pad_sequence(list(map(torch.tensor, batch)), True, -1).to(self.model.device)
            states_WTD = self.model(torch.where(ids_WT < 0, pad, ids_WT), attention_mask=(ids_WT >= 0).long())[0]
            features |= {window: states[: len(window)] for window, states in zip(batch, states_WTD, strict=True)}
        return [[features[tuple(window)] for window in review] for review in reviews]


class CnnGru(nn.Module):
    """Convolution, max-pooling, a GRU and a dense output. Padding never reaches a result."""

    def __init__(self, head: Head, width: int) -> None:
        super().__init__()
        self._pooling = head.pooling
        # A few of an encoder's features dwarf the rest, so all are standardised.
        self.mean, self.deviation = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.dropout = nn.Dropout1d(head.dropout)
        self.convolution = nn.Conv1d(width, head.filters, head.filter_size, padding=head.filter_size // 2)
        self.gru = nn.GRU(head.filters, head.units, batch_first=True)
        self.dense = nn.Linear(head.units, 2)

    def forward(self, reviews: Sequence[Windows]) -> Tensor:
        """Logits for negative and positive. A long review's are the mean of its windows'."""
        windows, device = [window for review in reviews for window in review], self.mean.device
        x_WTD = pad_sequence(windows, True).to(device, torch.float32)
        length_W = torch.tensor([len(window) for window in windows], device=device)
        real_W1T = torch.arange(x_WTD.shape[1], device=device) < length_W[:, None, None]
        x_WDT = self.dropout(((x_WTD - self.mean) / self.deviation).mT * real_W1T)
        x_WFT = self.convolution(x_WDT)[:, :, : x_WDT.shape[2]].relu() * real_W1T
        states_WTU, _ = self.gru(nn.functional.max_pool1d(x_WFT, _POOL, ceil_mode=True).mT)

        steps_W1 = -(-length_W[:, None] // _POOL)
        step_T = torch.arange(states_WTU.shape[1], device=device)
        weight_WT = (step_T == steps_W1 - 1) if self._pooling == "last" else (step_T < steps_W1) / steps_W1
        logits_W2 = self.dense((states_WTU * weight_WT[:, :, None]).sum(1))
        return torch.stack([part.mean(0) for part in logits_W2.split([len(review) for review in reviews])])

    def chances(self, reviews: Sequence[Windows]) -> list[float]:
        """P(positive) for each review."""
        found: list[float] = self(reviews).float().softmax(1)[:, 1].tolist()
        return found
