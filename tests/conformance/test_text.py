import numpy as np
import pytest

import interp
from tests.conformance.single import conforms, fed, gives, plain_operand, refused, zeros

SENTENCE = fed([b"the quick  brown\tfox jumps over it"], object)


@pytest.mark.parametrize(("size", "max_skip"), [(1, 0), (2, 0), (2, 2), (3, 1)])
@pytest.mark.parametrize("shorter_too", [False, True])
def test_skip_gram(size, max_skip, shorter_too):
    conforms(
        "SKIP_GRAM",
        SENTENCE,
        ngram_size=size,
        max_skip_size=max_skip,
        include_all_ngrams=shorter_too,
    )


def test_more_grams_than_memory_holds_are_refused_at_once():
    builder = interp.Builder()
    options = {"ngram_size": 30, "max_skip_size": 30}
    grams = builder.op("SKIP_GRAM", builder.input("text", (1,), object), dtype=object, **options)
    model = interp.load(builder.module(grams))
    with pytest.raises(interp.LimitError, match="the output of SKIP_GRAM"):
        model.run(["word " * 60])
    assert next(iter(model.run(["a few words"]).values())).size == 0


def test_a_sentence_too_short_for_a_gram():
    gives(np.array([], object), "SKIP_GRAM", SENTENCE, ngram_size=8)


# With the seed's 4 bytes, these lie on both sides of each length at which the hash changes form.
@pytest.mark.parametrize("item_bytes", [1, 3, 4, 12, 13, 28, 29, 60, 61, 124, 125, 200])
@pytest.mark.parametrize("form", ["DENSE", "SPARSE"])
def test_lsh_projection(item_bytes, form):
    rng = np.random.default_rng(item_bytes)
    seeds, items = (
        plain_operand(rng, (3, 9), "float32"),
        plain_operand(rng, (5, item_bytes), "uint8"),
    )
    weights = [plain_operand(rng, 5, "float32")] if form == "DENSE" else []
    conforms("LSH_PROJECTION", seeds, items, *weights, type=form)


def test_lsh_projection_of_strings():
    seeds = plain_operand(np.random.default_rng(0), (3, 9), "float32")
    conforms("LSH_PROJECTION", seeds, fed([b"one", b"three", b"of"], object), type="DENSE")


def test_refusals():
    refused("cannot make grams", "SKIP_GRAM", SENTENCE, ngram_size=0)
    refused("at most 32 bits", "LSH_PROJECTION", zeros(1, 33), zeros(2), type="DENSE")
    refused("expected shape", "LSH_PROJECTION", zeros(1, 2), zeros(2), zeros(3), type="DENSE")
    refused("UNKNOWN", "LSH_PROJECTION", zeros(1, 2), zeros(2))
