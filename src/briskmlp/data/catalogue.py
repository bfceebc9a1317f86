"""The data sets known by name: where they are published and how their files are to be read."""

from string import ascii_lowercase, ascii_uppercase, digits
from typing import Literal, NamedTuple

Style = Literal["mnist", "emnist", "plain"]
"""How glyphs sit in their images: as in MNIST, as in EMNIST, or not handwriting at all."""


class Publication(NamedTuple):
    """Files that are downloaded together."""

    folder: str  # within the cache
    mirrors: tuple[str, ...]
    sha256: dict[str, str]  # by file name


class Entry(NamedTuple):
    publication: Publication
    style: Style
    classes: dict[int, str] | None = None  # by stored label; None keeps the numbers
    prefix: str = ""  # of the IDX files' names
    transposed: bool = False


def _like_mnist(folder: str, mirrors: tuple[str, ...], *sha256: str) -> Publication:
    files = [
        f"{split}-{kind}-ubyte.gz"
        for split in ("train", "t10k")
        for kind in ("images-idx3", "labels-idx1")
    ]
    return Publication(folder, mirrors, dict(zip(files, sha256, strict=True)))


_MNIST = _like_mnist(
    "mnist",
    (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ),
    "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
)
_FASHION = _like_mnist(
    "fashion-mnist",
    (
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
)
_KMNIST = _like_mnist(
    "kmnist",
    (
        "https://codh.rois.ac.jp/kmnist/dataset/kmnist/",
        "http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
    ),
    "51467d22d8cc72929e2a028a0428f2086b092bb31cfb79c69cc0a90ce135fde4",
    "e38f9ebcd0f3ebcdec7fc8eabdcdaef93bb0df8ea12bee65224341c8183d8e17",
    "edd7a857845ad6bb1d0ba43fe7e794d164fe2dce499a1694695a792adfac43c5",
    "20bb9a0ef54c7db3efc55a92eef5582c109615df22683c380526788f98e42a1c",
)
_EMNIST = Publication(
    "emnist",
    ("https://biometrics.nist.gov/cs_links/EMNIST/",),
    {"gzip.zip": "fb9bb67e33772a9cc0b895e4ecf36d2cf35be8b709693c3564cea2a019fcda8e"},
)

_CLOTHES = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"
_HIRAGANA = "o,ki,su,tsu,na,ha,ma,ya,re,wo"
_MERGED_CASES = dict(enumerate(digits + ascii_uppercase + "abdefghnqrt"))
_EMNIST_CLASSES = {
    "emnist-balanced": _MERGED_CASES,
    "emnist-byclass": dict(enumerate(digits + ascii_uppercase + ascii_lowercase)),
    "emnist-bymerge": _MERGED_CASES,
    "emnist-digits": None,
    "emnist-letters": dict(enumerate(ascii_uppercase, 1)),
    "emnist-mnist": None,
}

CATALOGUE = {
    "mnist": Entry(_MNIST, "mnist"),
    "fashion-mnist": Entry(_FASHION, "plain", dict(enumerate(_CLOTHES.split(",")))),
    # KMNIST's glyphs fill their frame, which is nearer to EMNIST's way than to MNIST's.
    "kmnist": Entry(_KMNIST, "emnist", dict(enumerate(_HIRAGANA.split(",")))),
} | {
    name: Entry(_EMNIST, "emnist", classes, prefix=name, transposed=True)
    for name, classes in _EMNIST_CLASSES.items()
}
