import numpy as np
import pytest
from PIL import Image

from interp import InputError, Quantization
from interp.tools.media.signs import look_signed
from tests.tools.samples import normalized, received, written

PIXELS = np.uint8(
    [[[0, 51, 255], [255, 0, 0]], [[10, 20, 30], [0, 255, 0]], [[9, 9, 9], [1, 2, 3]]]
)
SHAPE = (1, 3, 2, 3)


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"dtype": np.uint8}, PIXELS),
        ({"dtype": np.int8, "quantization": Quantization.of(0.3, 5)}, PIXELS - 128.0),
        ({"range": (-1, 1)}, PIXELS / 127.5 - 1),
        ({"mean": (1, 2, 3), "std": (2,)}, (PIXELS - [1.0, 2, 3]) / 2),
        ({"notes": normalized([5], [10])}, (PIXELS - 5.0) / 10),
        ({"notes": normalized([5], [10]), "range": (0, 255)}, PIXELS),
        (
            {"dtype": np.int16, "quantization": Quantization.of(0.5), "range": (0, 255)},
            PIXELS * 2.0,
        ),
        ({"dtype": np.int32, "range": (0, 255)}, PIXELS),
        (
            {
                "dtype": np.uint8,
                "quantization": Quantization.of(1 / 128, 128),
                "notes": normalized([127.5], [127.5]),
            },
            PIXELS,
        ),
    ],
)
def test_scaling(photo, settings, expected):
    np.testing.assert_allclose(received(photo, SHAPE, **settings)[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "give --range LO,HI"),
        ({"mean": (1, 2), "std": (1,)}, "3 channel"),
        ({"mean": (1,)}, "both --mean and --std"),
        ({"notes": normalized([0], [0])}, "do not suit"),
        ({"dtype": np.int8, "range": (0, 255)}, "do not fit"),
    ],
)
def test_scaling_is_never_guessed(photo, settings, cause):
    with pytest.raises(InputError, match=cause):
        received(photo, SHAPE, **settings)


def test_layouts(photo):
    grey = np.asarray(Image.fromarray(PIXELS).convert("L"))
    first = received(photo, (1, 3, 3, 2), mean=(1, 2, 3), std=(1,))
    np.testing.assert_array_equal(first[0], np.moveaxis(PIXELS - [1.0, 2, 3], -1, 0))
    for shape in (3, 2), (1, 3, 2), (None, 3, 2), (3, 2, 1), (1, 3, 2, 1), (1, 1, 3, 2):
        np.testing.assert_array_equal(received(photo, shape, np.uint8).squeeze(), grey)
    np.testing.assert_array_equal(received(photo, (1, None, None, 3), np.uint8)[0], PIXELS)
    assert received(photo, (1, 5, 8, 4), np.uint8).shape == (1, 5, 8, 4)
    with pytest.raises(InputError, match="no image"):
        received(photo, (1, 18), np.uint8)


def test_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / "sideways.png", exif=exif)
    np.testing.assert_array_equal(received(tmp_path / "sideways.png", SHAPE, np.uint8)[0], PIXELS)


@pytest.mark.parametrize(
    ("mode", "colour", "name", "expected"),
    [
        ("L", 7, "a.png", [7, 7, 7]),
        ("1", 1, "a.bmp", [255, 255, 255]),
        ("P", (10, 20, 30), "a.gif", [10, 20, 30]),
        ("RGBA", (0, 0, 0, 0), "a.png", [255, 255, 255]),
        ("LA", (0, 51), "a.png", [204, 204, 204]),
        ("CMYK", (0, 255, 255, 0), "a.jpg", [255, 0, 0]),
        ("I;16", 100 * 257, "a.png", [100, 100, 100]),
        ("I;16B", 100 * 257, "a.tiff", [100, 100, 100]),
    ],
)
def test_modes(tmp_path, mode, colour, name, expected):
    Image.new(mode, (8, 8), colour).save(tmp_path / name)
    assert received(tmp_path / name, SHAPE, np.uint8)[0, 0, 0].tolist() == expected


def test_bad_images_are_named(tmp_path, photo):
    Image.new("F", (2, 2)).save(tmp_path / "depth.tiff")
    for path, cause in [
        (written(tmp_path, "cut.png", photo.read_bytes()[:50]), "cut.png: cannot read the image"),
        (written(tmp_path, "page.jpg", "<html>"), "page.jpg: not an image"),
        (tmp_path / "depth.tiff", "floats"),
    ]:
        with pytest.raises(InputError, match=cause):
            received(path, SHAPE, np.uint8)


def test_int8_values_saved_as_an_image_are_not_taken_for_pixels(tmp_path):
    values = np.tile(np.arange(-42, 42, 4, dtype=np.int8), (40, 1))
    path = tmp_path / "tensor.bmp"
    Image.fromarray(values.view(np.uint8)).save(path)
    with pytest.raises(InputError, match="--dtype int8"):
        received(path, values.shape, np.int8)
    np.testing.assert_array_equal(received(path, values.shape, np.int8, holds="int8"), values)
    assert received(path, values.shape, np.int8, holds="uint8")[0, 0] == 256 - 42 - 128
    Image.fromarray(np.where(values < 0, 253, 2).astype(np.uint8)).save(path)  # a scanned drawing
    assert received(path, values.shape, np.int8)[0, 0] == 125


def test_noise_does_not_look_like_int8_values():
    rng = np.random.default_rng(0)
    images = (rng.integers(0, 256, (size, size), np.uint8) for size in (8, 28, 96) * 100)
    assert not any(map(look_signed, images))
