"""Makes the README's picture, docs/report.png, from the report of a real `fcao demo`."""

import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image

from benchmarks.browser import chromium
from benchmarks.rig import Rig

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"
MOST_BYTES = 200_000


def with_a_palette(png: bytes) -> bytes:
    small = BytesIO()
    Image.open(BytesIO(png)).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(
        small, "PNG", optimize=True
    )
    return small.getvalue()


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="picture-") as folder:
        rig, report = Rig(Path(folder), {"file": "text\n"}), Path(folder, "report.html")
        rig.fcao("demo", str(rig.folder / "blog"))
        rig.root = rig.folder / "blog"
        if rig.start("report", "-o", str(report)).wait():
            raise RuntimeError((rig.folder / "err").read_text())
        if any(path in report.read_text() for path in (folder, sys.prefix)):
            raise RuntimeError("the report names a path of this machine")
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1120, "height": 800}, device_scale_factor=2)
            page.goto(report.as_uri())
            height = page.evaluate("document.querySelector('#changes').offsetTop") - 16
            page.set_viewport_size({"width": 1120, "height": height})
            picture = with_a_palette(page.screenshot())
    if len(picture) > MOST_BYTES:
        raise RuntimeError(f"the picture takes {len(picture):,} bytes, more than {MOST_BYTES:,}")
    PICTURE.write_bytes(picture)
    print(f"{PICTURE.name}: {len(picture):,} bytes")
    return 0


if __name__ == "__main__":
    sys.exit(main())
