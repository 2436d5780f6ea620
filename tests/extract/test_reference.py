"""The engine against transformers, under constraints that are worked out here from the templates."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModelForSeq2SeqLM

from absa_batch import Extractor, RetryableError
from absa_batch.core.records import WordTriplet
from absa_batch.core.words import read_words
from absa_batch.extract.checkpoint import BUNDLED
from tests.support import TEXTS, random_checkpoint


class Constraints:
    """Keeps every way to go on as a token string, with the place in the template that it leads to."""

    def __init__(self, codec, words):
        pieces = [codec.word(word)[0] for word in words]
        edges = [i for i, word in enumerate(words) if word[0].isalnum()]
        self.codec = codec
        self.spans = {"".join(pieces[a : b + 1]) for a in edges for b in edges if a <= b}
        self.ways = {(codec.empty + codec.eos, None), *self.after((0, 0))}

    def after(self, place):
        codec, (triplet, index) = self.codec, place
        if index == len(codec.parts):
            rest = self.after((triplet + 1, 0))
            return {(codec.eos, None)} | {(codec.separator + tokens, then) for tokens, then in rest}
        choices = {
            "{aspect}": self.spans | {codec.implicit},
            "{opinion}": self.spans,
            "{sentiment}": codec.sentiments.values(),
        }.get(codec.parts[index])
        return {(tokens, (triplet, index + 1)) for tokens in ([codec.marker(*place)] if choices is None else choices)}

    def allowed(self):
        return sorted({ord(tokens[0]) for tokens, _ in self.ways})

    def advance(self, token):
        ways = {(tokens[1:], then) for tokens, then in self.ways if tokens[0] == token}
        finished = [then for tokens, then in ways if not tokens and then]
        self.ways = {way for way in ways if way[0]}.union(*map(self.after, finished))


def reference(model, codec, words, answer):
    """For each step of `answer`: the reference's own choice, and its log-probability of the step."""
    ids = torch.tensor([[ord(token) for token in codec.prompt(words).tokens]])
    with torch.no_grad():
        logits = model(ids, decoder_input_ids=torch.tensor([[0, *map(ord, answer[:-1])]])).logits[0]
    constraints, choices, log_probs = Constraints(codec, words), "", []
    for row, token in zip(logits, answer, strict=True):
        allowed = constraints.allowed()
        choices += chr(allowed[row[allowed].argmax()])
        log_probs.append(row[allowed].log_softmax(0)[allowed.index(ord(token))].item())
        constraints.advance(token)
    return choices, log_probs


def compare(folder, precision, texts):
    engine = Extractor.load(folder, device="cpu", precision=precision)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    windows = [read_words(text) for text in texts]
    answers = engine.answerer.decoder.generate([engine.codec.prompt(words) for words in windows])
    same, errors = 0, []
    for words, answer in zip(windows, answers, strict=True):
        choices, log_probs = reference(model, engine.codec, words, answer.tokens)
        same += choices == answer.tokens
        errors += [abs(a - b) for a, b in zip(log_probs, answer.log_probs, strict=True)]
    assert len(errors) >= 4 * len(texts), "the answers are too short to prove anything"
    return same / len(texts), torch.tensor(errors)


def test_bundled_model_in_fp32_equals_transformers():
    same, errors = compare(BUNDLED, "fp32", TEXTS)
    assert same == 1
    assert errors.max() < 1e-3


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_bundled_model_in_low_precision_stays_close(precision):
    same, errors = compare(BUNDLED, precision, TEXTS)
    assert same >= 0.95
    assert errors.mean() < 0.01
    assert errors.max() < 0.4


@pytest.mark.parametrize(
    ("kind", "model_format", "config"),
    [
        ("mt5", "lego", {"feed_forward_proj": "gated-gelu"}),
        ("t5", "lego", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
        ("t5", "compact", {"feed_forward_proj": "relu"}),
        ("mt5", "gas", {"feed_forward_proj": "gated-silu"}),
    ],
)
def test_other_architectures_and_formats_equal_transformers(tmp_path, kind, model_format, config):
    folder = random_checkpoint(tmp_path, kind, model_format, **config)
    # In GAS a comma always closes a span, which the constraints above do not model.
    texts = [text.replace(",", ".") if model_format == "gas" else text for text in TEXTS[:24]]
    same, errors = compare(folder, "fp32", texts)
    assert same == 1
    assert errors.max() < 1e-3
    assert compare(folder, "int8", texts)[1].mean() < 0.1


def test_rows_that_finish_between_checks_as_on_a_gpu_change_nothing():
    engine = Extractor.load(device="cpu", precision="fp32")
    prompts = [engine.codec.prompt(read_words(text)) for text in TEXTS]
    expected = [answer.tokens for answer in engine.answerer.decoder.generate(prompts)]
    engine.answerer.decoder.network.ops.steps_between_checks = 4
    assert [answer.tokens for answer in engine.answerer.decoder.generate(prompts)] == expected


def test_an_answer_that_loops_is_stopped_and_one_that_the_text_repeats_is_not(monkeypatch):
    engine = Extractor.load(device="cpu")
    decoder, codec = engine.answerer.decoder, engine.codec
    prompts = [codec.prompt(read_words(text)) for text in ("kamar bersih" + " dan" * 30, "kamar bersih, " * 12)]
    loop = codec.answer([codec.word("kamar")[0], codec.word("bersih")[0]], [WordTriplet((0, 1), (1, 2), "positive")])[
        :-1
    ]
    script, step = iter(loop * 12 + codec.eos), decoder.network.step

    def scripted(memory, feed, tokens, allowed):
        return step(memory, feed, tokens, allowed) + 1000 * (tokens == ord(next(script)))

    monkeypatch.setattr(decoder.network, "step", scripted)
    stopped, whole = decoder.generate(prompts)
    assert stopped.tokens == (loop * 12)[:32]
    assert whole.tokens == loop * 12 + codec.eos


class HostTrips(TorchDispatchMode):
    """Counts the operations whose result a GPU would have to send to the host."""

    count = 0

    def __torch_dispatch__(self, operation, _, args=(), kwargs=None):
        name = operation.__name__.partition(".")[0]
        masked = name.startswith("index") and isinstance(args[1], list | tuple)
        masked = masked and any(index is not None and index.dtype == torch.bool for index in args[1])
        self.count += masked or name in ("item", "_local_scalar_dense", "is_nonzero", "nonzero", "masked_select")
        return operation(*args, **(kwargs or {}))


def test_the_layers_never_wait_for_a_gpu_and_the_loop_only_at_its_checks(monkeypatch):
    engine = Extractor.load(device="cpu", precision="bf16")
    decoder, trips = engine.answerer.decoder, HostTrips()
    decoder.network.ops.steps_between_checks, seen = 4, []
    step = decoder.network.step
    monkeypatch.setattr(decoder.network, "step", lambda *args: (seen.append(trips.count), step(*args))[1])
    with trips:
        decoder.generate([engine.codec.prompt(read_words(text)) for text in TEXTS])
    waits = [number for number in range(1, len(seen)) if seen[number] != seen[number - 1]]
    assert seen[0] == 0
    assert waits == list(range(4, len(seen), 4)) != []


@pytest.mark.parametrize("model_format", [None, "lego", "gas"])
def test_taking_forced_tokens_together_gives_the_same_answers_in_fewer_steps(tmp_path, monkeypatch, model_format):
    engine = Extractor.load(model_format and random_checkpoint(tmp_path, "mt5", model_format), device="cpu")
    decoder, prompts = engine.answerer.decoder, [engine.codec.prompt(read_words(text)) for text in TEXTS[:24]]
    step, rows, answers = decoder.network.step, {False: 0, True: 0}, {}

    def counted(memory, *args):
        rows[decoder.takes_forced] += len(memory.length_B)
        return step(memory, *args)

    monkeypatch.setattr(decoder.network, "step", counted)
    monkeypatch.setattr(engine.codec, "is_stuck", lambda *_: False)  # It is asked by steps, and not by tokens.
    for decoder.takes_forced in rows:
        answers[decoder.takes_forced] = decoder.generate(prompts)
    assert [a.tokens for a in answers[True]] == [a.tokens for a in answers[False]]
    for forced, plain in zip(*answers.values(), strict=True):
        assert forced.log_probs == pytest.approx(plain.log_probs, abs=1e-4)
    assert rows[True] < rows[False]


def test_the_cache_stays_within_its_budget(monkeypatch):
    engine = Extractor.load(device="cpu")
    expected, network, sizes = engine.extract(TEXTS), engine.answerer.decoder.network, []
    network.ops.cache_bytes, step = 300 * network.kv_bytes_per_token, network.step

    def measured(memory, *args):
        logits = step(memory, *args)
        sizes.append(sum(kv.nbytes for kv in memory.prompts + memory.answers))
        return logits

    monkeypatch.setattr(network, "step", measured)
    assert engine.extract(TEXTS) == expected
    assert network.ops.cache_bytes / 2 < max(sizes) <= network.ops.cache_bytes


def test_batches_shrink_until_they_fit_in_memory(monkeypatch):
    engine = Extractor.load(device="cpu")
    expected, network, room = engine.extract(TEXTS), engine.answerer.decoder.network, [200]

    def encode(tokens, groups, encode=network.encode):
        if len(tokens) > room[0]:
            raise torch.OutOfMemoryError
        return encode(tokens, groups)

    monkeypatch.setattr(network, "encode", encode)
    assert engine.extract(TEXTS) == expected
    room[0] = 0
    with pytest.raises(RetryableError, match="no room"):
        engine.extract(TEXTS)
