"""Write a checkpoint of mT5-base's exact shape with random weights. It is for timing, and says nothing sensible.

It has the LEGO format. Its 250,112 rows begin with the bundled model's pieces, and the rest are unused.
"""

import argparse

import msgspec
import torch
from transformers import AutoTokenizer, MT5Config, MT5ForConditionalGeneration

from absa_batch.extract.checkpoint import BUNDLED
from absa_batch.extract.codec import NUM_SENTINELS
from absa_batch.extract.formats import CONFIG_KEY, FORMATS

MT5_BASE = {"vocab_size": 250_112, "d_model": 768, "d_kv": 64, "d_ff": 2048, "num_heads": 12, "num_layers": 12}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    out = parser.parse_args().out

    tokenizer = AutoTokenizer.from_pretrained(BUNDLED)
    sentinels = [f"<extra_id_{n}>" for n in range(NUM_SENTINELS)]
    tokenizer.add_tokens([*sentinels, "aspect", "opinion", "sentiment", "positive", "negative", "neutral", "|"])
    torch.manual_seed(0)
    # An empty answer is the end token alone, so that a benchmark can forbid ending.
    recorded = msgspec.to_builtins(msgspec.structs.replace(FORMATS["lego"], empty=""))
    model = MT5ForConditionalGeneration(MT5Config(**MT5_BASE, num_decoder_layers=12, **{CONFIG_KEY: recorded}))
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) / 28)  # mT5's head is its own.
    print(f"{model.num_parameters():,} parameters")
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)


if __name__ == "__main__":
    main()
