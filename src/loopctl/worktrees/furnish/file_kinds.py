"""Tell from a file's path what kind of file it is."""

import os
import re

# fmt: off
_DOCUMENT_SUFFIXES = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".adoc", ".org")
_ILLUSTRATION_SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".pdf", ".docx", ".odt", ".pptx",
    ".mmd", ".mermaid", ".puml", ".drawio", ".excalidraw",
)
_EXHIBIT_SUFFIXES = (".html", ".log", ".diff", ".patch")
_CODE_SUFFIXES = (
    ".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".rb", ".java", ".kt", ".swift", ".c", ".h",
    ".cc", ".cpp", ".hpp", ".cs", ".php", ".scala", ".ex", ".exs", ".dart", ".vue", ".svelte", ".css", ".scss",
    ".html", ".sql", ".proto", ".graphql", ".feature",
)
_PRIVATE_FOLDERS = ("private", "secret", "secrets", "credentials", "creds", "keys", "ssh", "aws", "gnupg", "kube")
# fmt: on
_BUILD_FILE = re.compile(r"cmakelists\.txt|(requirements|constraints).*\.txt")
_SECRET_WORDS = re.compile(
    r"\b((?<!design )tokens?|secrets?|passwords?|passwd|htpasswd|passphrases?|credentials?|creds|private|cookies"
    r"|(api|access|ssh|signing|license) ?keys?|service ?account|tfvars|kubeconfig|keystore|^auth json$)\b"
)
_LIST_OF_SECRETS = re.compile(
    r"((my|our|local|dev|prod|production|staging) )?(secrets?|passwords|credentials|creds|private|api ?keys?)"
)
_TEMPLATE = re.compile(r"\b(example|sample|template|schema)\b")


def is_document(path: str) -> bool:
    name = os.path.basename(path)
    is_like_readme = name.isalpha() and name.isupper()
    return is_like_readme or (name.lower().endswith(_DOCUMENT_SUFFIXES) and not _BUILD_FILE.fullmatch(name.lower()))


def is_illustration(path: str) -> bool:
    return path.lower().endswith(_ILLUSTRATION_SUFFIXES)


def is_for_reading(path: str) -> bool:
    """Tell whether it is something that people read or look at, as opposed to code, data or configuration."""
    return is_document(path) or is_illustration(path) or path.lower().endswith(_EXHIBIT_SUFFIXES)


def has_secret_name(path: str) -> bool:
    """Tell whether its name says that it holds secrets.

    Documents and code are often about secrets, as `password-reset.md` is, so theirs must say nothing else.
    A `.txt` file is where people paste a key.
    """
    name = os.path.basename(path)
    stem, suffix = os.path.splitext(name)
    is_prose = suffix.lower() in _DOCUMENT_SUFFIXES and suffix.lower() != ".txt"
    if is_prose or is_illustration(name) or suffix.lower() in _CODE_SUFFIXES:
        return bool(_LIST_OF_SECRETS.fullmatch(_as_words(stem)))
    words = _as_words(name)
    return bool(_SECRET_WORDS.search(words)) and not _TEMPLATE.search(words)


def is_private_folder(folder: str) -> bool:
    return _as_words(os.path.basename(folder)) in _PRIVATE_FOLDERS


def _as_words(name: str) -> str:
    """Spell `myApi_key.txt` as `my api key txt`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", parted.lower()))
