"""Files that no revision holds, as a parcel carries them: an agent's memory, and `cluster.send`."""

from pathlib import Path, PurePosixPath

from fcao.adapters.cluster.messages import Files
from fcao.errors import FcaoError
from fcao.files import remove, write_atomically


def read_files(folder: Path) -> Files:
    files = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def replace_files(folder: Path, files: Files) -> None:
    remove(folder)
    write_files(folder, files)


def write_files(folder: Path, files: Files) -> None:
    for name, data in files.items():
        path = folder / name
        is_inside = "\0" not in name and folder.resolve() in path.resolve().parents
        if not is_inside or ".git" in PurePosixPath(name.lower()).parts:
            raise FcaoError(f"a parcel names the file {name!r}, which is not in its folder")
        write_atomically(path, data, durably=False)
