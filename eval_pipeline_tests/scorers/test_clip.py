"""ClipScore on a tiny CLIP model with random weights: this checks the arithmetic, not CLIP."""

import io
import string

import pytest

from eval_pipeline.records import SetupError
from eval_pipeline.scorers import ClipScore
from eval_pipeline_tests.pictures import png

pytestmark = pytest.mark.slow

IMAGES = [png(seed, side) for seed, side in enumerate([2, 3, 20, 40])]
TEXTS = ["a cat", "two dogs on grass", "zzz", "a very long text " * 50]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Its folder, and a function that works a cosine out directly."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    pil = pytest.importorskip("PIL.Image")
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    vocab = {token: n for n, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tokenizer = transformers.CLIPTokenizer(vocab=vocab, merges=[])
    scale = transformers.CLIPImageProcessorPil(size={"shortest_edge": 16}, crop_size=16)
    size = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    size["num_attention_heads"] = 2
    ids = {"bos_token_id": 52, "eos_token_id": 53, "pad_token_id": 53}
    config = transformers.CLIPConfig(
        text_config=size | ids | {"vocab_size": len(vocab)},
        vision_config=size | {"image_size": 16, "patch_size": 4},
        projection_dim=4,
    )
    torch.manual_seed(0)
    model, folder = transformers.CLIPModel(config).eval(), tmp_path_factory.mktemp("clip")
    model.save_pretrained(folder)
    transformers.CLIPProcessor(image_processor=scale, tokenizer=tokenizer).save_pretrained(folder)

    def cosine(image, text):
        seen = model.vision_model(**scale(pil.open(io.BytesIO(image)), return_tensors="pt"))
        read = model.text_model(
            **tokenizer(text, truncation=True, max_length=77, return_tensors="pt")
        )
        vectors = model.visual_projection(seen[1]), model.text_projection(read[1])
        return max(0.0, torch.cosine_similarity(*vectors).item())

    return str(folder), cosine


def test_score_is_the_cosine_of_the_image_and_the_text_on_the_other_side(evaluate, clip):
    folder, cosine = clip
    pairs = [(image, text) for image in IMAGES for text in TEXTS]
    rows = [{"inputs": {"prompt": text, "seed": 7}, "outputs": image} for image, text in pairs]
    rows += [{"inputs": {"q": "describe", "photo": i}, "outputs": text} for i, text in pairs]
    values = evaluate(rows, [ClipScore(model=folder)]).result_df["clip_score/value"]

    expected = [cosine(*pair) for pair in pairs]
    assert 0 in expected
    assert len(set(expected)) > 6
    assert list(values) == pytest.approx(expected * 2, abs=1e-5)


def test_instruction_counts_for_three_tenths_and_images_are_averaged(clip):
    folder, cosine = clip
    image, text, told = max(
        ((i, a, b) for i in IMAGES for a in TEXTS for b in TEXTS if a != b),
        key=lambda each: min(cosine(each[0], each[1]), cosine(each[0], each[2])),
    )
    weighed = pytest.approx(0.7 * cosine(image, text) + 0.3 * cosine(image, told), abs=1e-5)
    mean = sum(cosine(each, text) for each in IMAGES) / len(IMAGES)

    plain, instructed = ClipScore(model=folder), ClipScore(model=folder, instruction=told)
    assert plain(inputs={"prompt": text, "instruction": told}, outputs=image).value == weighed
    assert instructed(inputs={"prompt": text}, outputs=image).value == weighed
    assert plain(inputs=text, outputs=IMAGES).value == pytest.approx(mean, abs=1e-5)


def test_missing_image_scores_zero_and_a_damaged_one_fails_its_row_alone(evaluate, clip):
    scorers = [ClipScore(model=clip[0])]
    made = [IMAGES[0], "cat.png", IMAGES[0][:8] + b"damaged IEND"]
    rows = [{"inputs": {"prompt": "a cat", "n": n}} for n in range(3)]
    frame = evaluate(rows, scorers, predict_fn=lambda prompt, n: made[n]).result_df

    assert list(frame["clip_score/error_code"].notna()) == [False, False, True]
    assert frame["clip_score/value"][1] == 0
    assert "no image" in frame["clip_score/rationale"][1]
    with pytest.raises(SetupError, match="needs an image"):
        evaluate([{"inputs": {"prompt": "a cat"}, "outputs": "cat.png"}], scorers)
