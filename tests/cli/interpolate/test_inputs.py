import http.server
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.cli.interpolate.media import film, raw, streams, texture, video


def levels(folder):
    return [int(np.array(Image.open(path)).flat[0]) for path in sorted(Path(folder).glob("*.png"))]


def save_flat(names, step=10):
    for index, name in enumerate(names):
        Path(name).parent.mkdir(exist_ok=True)
        Image.new("L", (16, 16), 100 + step * index).save(name)


def test_images_are_read_in_the_order_of_their_numbers(convert):
    save_flat(["in/frame_1.png", "in/Frame_2.PNG", "in/frame_10.tif", "in/frame_011.bmp"], step=4)
    for junk in ("Thumbs.db", "._frame_1.png", ".DS_Store", "notes.txt"):
        Path("in", junk).write_text("junk")
    convert("in", "out/")
    assert levels("out") == [100, 102, 104, 106, 108, 110, 112, 112]
    assert min(Path("out").iterdir()).name == "00000001.png"


def test_input_fps_times_a_folder(convert):
    save_flat(["in/1.jpg", "in/2.jpg", "in/3.jpg"])
    convert("in", "usual.mp4")
    convert("in/", "given.mp4", "--input_fps=5")
    rates = [streams(name, "video")[0]["avg_frame_rate"] for name in ("usual.mp4", "given.mp4")]
    assert rates == ["48/1", "10/1"]


@pytest.mark.parametrize("inputs", [["in"], ["in/a.png", "in/b.png"]])
def test_two_stills_give_the_frames_between_them(convert, inputs):
    save_flat(["in/a.png", "in/b.png"], step=100)
    convert(*inputs, "out/", "--factor=4")
    assert levels("out") == [100, 125, 150, 175, 200, 200, 200, 200]


def test_images_of_mixed_kinds_lose_nothing(convert):
    Path("in").mkdir()
    colour = Image.new("RGB", (16, 16), (200, 30, 90))
    for index, image in enumerate([Image.new("1", (16, 16)), colour, colour.quantize()]):
        image.save(f"in/{index}.png")
    convert("in", "out/", "--factor=1")
    made = raw("out/%08d.png", "rgb24").reshape(3, -1, 3)
    assert made[:, 0].tolist() == [[0, 0, 0], [200, 30, 90], [200, 30, 90]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_images_are_turned_upright(convert, suffix):
    Path("in").mkdir()
    upright = texture(0, 48, 32)
    across = upright.T
    stored = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]]
    stored += [across, across[::-1], across[::-1, ::-1], across[:, ::-1]]
    for orientation, pixels in enumerate(stored, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(pixels).save(f"in/{orientation}.{suffix}", exif=exif)
    convert("in", "out/", "--factor=1", "--keep_repeats")
    for path in Path("out").iterdir():
        made = np.array(ImageOps.exif_transpose(Image.open(path)), int)
        assert np.abs(made - upright).mean() < 3


def test_a_gif_keeps_its_delays_and_its_colours(convert):
    palette = np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8)
    frames = [Image.fromarray(palette[texture(n, 64, 48) // 2]) for n in range(4)]
    timing = {"duration": [100, 40, 200, 60], "loop": 0}
    frames[0].save("in.gif", save_all=True, append_images=frames[1:], **timing)
    convert("in.gif", "out.gif")
    with Image.open("out.gif") as made:
        delays = []
        for index in range(made.n_frames):
            made.seek(index)
            delays.append(made.info["duration"])
            if index % 2 == 0:
                np.testing.assert_array_equal(made.convert("RGB"), frames[index // 2])
        assert made.info["loop"] == 0
    assert delays == [50, 50, 20, 20, 100, 100, 30, 30]


def test_a_y4m_pipe_carries_frames_and_nothing_else(vfi, convert):
    source = Path(film("in.y4m", "", seconds=2.25)).read_bytes()
    done = vfi("interpolate", "-", "-", "--method=blend", input=source, text=False)
    convert("in.y4m", "out.y4m")
    assert done.stdout == Path("out.y4m").read_bytes()
    assert len(video("out.y4m")) == 108
    assert b"54 frames in, 108 out" in done.stderr


def test_a_named_pipe_is_read_as_y4m(convert):
    source = Path(film("in.y4m", "", seconds=0.25)).read_bytes()
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[source], daemon=True).start()
    convert("pipe", "out.mp4")
    assert len(video("out.mp4")) == 12


@pytest.mark.parametrize(
    "name",
    ["ışık 動画/it's 100% [é].mp4", "http:clip.mp4", "concat:a|b.MP4", "-dash.mp4", "%03d.mp4",
     "new\nline.mp4", os.fsdecode(b"latin \xe9.mp4")],
)  # fmt: skip
def test_any_name_works_as_input_and_output(convert, name):
    Path(name).parent.mkdir(exist_ok=True)
    convert("--", film("in.mp4", seconds=0.25), name)
    assert len(convert("--", name, "out.mp4")) == 1
    assert len(video("out.mp4")) == 24


def test_a_folder_name_with_a_percent_sign_works(convert):
    save_flat(["100%d/%d.png", "100%d/a%d.png"])
    convert("100%d", "%s é/")
    assert levels("%s é") == [100, 105, 110, 110]


def test_nothing_in_a_name_or_a_playlist_reaches_the_network(refuse):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/clip.ts"
        Path("list.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        )
        Path("list.ffconcat").write_text(f"ffconcat version 1.0\nfile '{url}'\n")
        for name in (url, "list.m3u8", "list.ffconcat"):
            refuse(name, "out.mp4")
        refuse(film("in.mp4", seconds=0.25), url)
        server.shutdown()
    assert not requests
