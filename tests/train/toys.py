"""A language of a few words, and untrained models small enough to learn it in seconds."""

import random

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from absa_batch.core.records import Example, WordTriplet

ASPECTS = "kamar kasur wifi staf".split()
OPINIONS = {"bagus": "positive", "bersih": "positive", "buruk": "negative", "kotor": "negative"}
FILLERS = "menurut saya kemarin itu".split()
_FORMAT_WORDS = "( ) , ; : | . ? -1 NULL aspect opinion sentiment emotion positive negative neutral happy sad"


def invent(rng, count, most=2):
    examples = []
    for _ in range(count):
        words, triplets = [], []
        for aspect in rng.sample([*ASPECTS, None], rng.randint(1, most)):
            words += rng.sample(FILLERS, rng.randint(0, 2)) + [aspect] * bool(aspect)
            opinion, at = rng.choice(list(OPINIONS)), len(words)
            words += [opinion, "."]
            triplets.append(WordTriplet(aspect and (at - 1, at), (at, at + 1), OPINIONS[opinion]))
        examples.append(Example(words, triplets))
    return examples


def write_labelled(path, examples):
    with path.open("w", encoding="utf-8") as file:
        for words, triplets in examples:
            labels = [(list(range(*a)) if a else [-1], list(range(*o)), mood[:3].upper()) for a, o, mood in triplets]
            print(f"{' '.join(words)}####{labels}", file=file)


def labelled_files(folder, count=300, most=1):
    rng = random.Random(0)
    write_labelled(folder / "train.txt", invent(rng, count, most))
    write_labelled(folder / "dev.txt", invent(rng, 30, most))
    return {"train": str(folder / "train.txt"), "dev": str(folder / "dev.txt")}


def tokenizer(words=()):
    """Whole words, with sentinels held as mT5 holds them."""
    words = [*words, *ASPECTS, *OPINIONS, *FILLERS, *_FORMAT_WORDS.split(), *map(str, range(12))]
    pieces = ["<pad>", "</s>", "<unk>", *(f"▁{word}" for word in [*words, *(f"<extra_id_{n}>" for n in range(100))])]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 2, False))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    named = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **named)


def untrained(folder, kind):
    sizes = {
        "mt5": {"d_model": 64, "d_kv": 8, "num_heads": 8, "d_ff": 64, "num_layers": 1, "dropout_rate": 0.0},
        "mbart": {"d_model": 32, "dropout": 0.0, "init_std": 0.1, "max_position_embeddings": 128}
        | {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in _MBART.items()},
        "xglm": {"d_model": 32, "ffn_dim": 32, "num_layers": 2, "attention_heads": 4, "init_std": 0.1}
        | {"dropout": 0.0, "attention_dropout": 0.0},
        "bert": {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
        | {"initializer_range": 0.1},
    }[kind]
    words = tokenizer()
    words.add_special_tokens({"mask_token": "<mask>"} if kind == "bert" else {})
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(words), pad_token_id=0, eos_token_id=1, **sizes)
    torch.manual_seed(0)
    head = {"xglm": "AutoModelForCausalLM", "bert": "AutoModelForMaskedLM"}.get(kind, "AutoModelForSeq2SeqLM")
    model = getattr(transformers, head).from_config(config)
    if kind == "mt5":
        for name, parameter in model.named_parameters():
            if "relative_attention_bias" in name:  # Heads that already tell places apart learn sooner.
                torch.nn.init.normal_(parameter, std=1.5)
        torch.nn.init.normal_(model.shared.weight, std=0.3)
        model.lm_head.weight = torch.nn.Parameter(0.1 * torch.randn_like(model.lm_head.weight))  # as published
    model.save_pretrained(folder / kind)
    words.save_pretrained(folder / kind)
    return str(folder / kind)


_MBART = {"layers": 1, "attention_heads": 4, "ffn_dim": 32}
