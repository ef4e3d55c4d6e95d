"""Which mask belongs to which image."""

import re
from dataclasses import replace
from pathlib import Path

from matdl.data.catalogue import Entry, catalogue
from matdl.errors import UserError
from matdl.io.images import find_images

IMAGE_FOLDERS = ("images", "image", "img", "imgs")
MASK_FOLDERS = ("masks", "mask", "labels", "label", "annotations")
MASK_ENDING = re.compile(
    r"[-_ .]+(masks?|labels?|seg|segmentation|gt|truth|annotation)$", re.IGNORECASE
)


def paired(
    path: Path, group: str | None = None, fold: str | None = None, group_pattern: str | None = None
) -> list[Entry]:
    """The images of a listing or a folder, each with its mask if it has one.

    A folder holds ``images/`` and ``masks/``, or both kinds side by side.
    Subfolders are specimens.
    """
    images = subfolder(path, IMAGE_FOLDERS) or path
    entries = catalogue(images, None, group, fold, group_pattern, specimen_folders=True)
    if not path.is_dir():
        return entries
    if apart := subfolder(path, MASK_FOLDERS):
        masks = {file: file.relative_to(apart) for file in find_images(apart)}
    else:
        # Only beside its image: a micrograph's own name may end in "label".
        stems = {e: Path(e.id).with_suffix("").as_posix().casefold() for e in entries}
        plain = {stem for stem in stems.values() if not MASK_ENDING.search(stem)}
        named = [
            e
            for e, stem in stems.items()
            if stem not in plain and MASK_ENDING.sub("", stem) in plain
        ]
        masks = {e.path: Path(e.id) for e in named}
    by_name: dict[str, list[Path]] = {}
    for file, relative in masks.items():
        for name in {relative.stem, MASK_ENDING.sub("", relative.stem)}:
            by_name.setdefault((relative.parent / name).as_posix().casefold(), []).append(file)
    pairs = []
    for entry in (entry for entry in entries if entry.path not in masks):
        whole_name = Path(entry.id).with_suffix("").as_posix()
        names = (whole_name, entry.id, entry.path.stem)
        found = next((by_name[n.casefold()] for n in names if n.casefold() in by_name), [])
        if len(found) > 1:
            raise UserError(f"{entry.path}: has two masks, {found[0]} and {found[1]}; remove one.")
        pairs.append(replace(entry, mask=found[0] if found else None))
    if not pairs:
        raise UserError(f"{path}: holds only masks; add the images that they belong to.")
    users: dict[Path, Path] = {}
    for entry in pairs:
        if entry.mask and users.setdefault(entry.mask, entry.path) != entry.path:
            raise UserError(
                f"{entry.mask}: fits both {users[entry.mask]} and {entry.path}; rename one pair."
            )
    return pairs


def subfolder(path: Path, names: tuple[str, ...]) -> Path | None:
    children = sorted(path.iterdir()) if path.is_dir() else []
    return next((own for own in children if own.is_dir() and own.name.casefold() in names), None)
