"""What a folder holds, in a form that can be compared."""

from hashlib import sha256


def contents(folder):
    """A digest for each file, by its path. None if there is no such folder."""
    if not folder.exists():
        return None
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): sha256(file.read_bytes()).hexdigest() for file in files}


def names(folder):
    return sorted(path.name for path in folder.iterdir())
