import os
import struct
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from tests.support import noise, read_csv, with_calls, write
from whaleview import WhaleviewError
from whaleview.audio.clock import Clock
from whaleview.audio.reading import Span, Unreadable, read_clip

SOUND = with_calls([0.5])


def read(path, *span):
    return read_clip(Span(str(path), *span))


@pytest.mark.parametrize(
    ("name", "format_", "subtype"),
    [
        *(
            ("a.WAV", "WAV", subtype)
            for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
        ),
        ("a.wav", "WAVEX", "PCM_24"),
        ("a.wav", "RF64", "PCM_16"),
        ("кит 鯨.AIF", "AIFF", "PCM_16"),
        ("a.flac", "FLAC", "PCM_24"),
    ],
)
def test_lossless_formats_give_their_samples(tmp_path, name, format_, subtype):
    channels = np.stack([SOUND, *[noise(seed=1)] * 5], axis=1)
    sound = read(write(tmp_path / name, channels, format=format_, subtype=subtype))
    np.testing.assert_allclose(sound.samples, SOUND, atol=0.01 if subtype == "PCM_U8" else 1e-4)
    assert not sound.file.warning


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3"])
def test_lossy_formats_still_hold_the_call(tmp_path, model, name):
    sound = read(write(tmp_path / name, resample_poly(SOUND, 8, 1), 16000))
    assert model.probability(model.score(sound.samples, sound.rate_hz)) > 0.8


def test_the_same_sound_has_one_hash_in_any_lossless_format(tmp_path):
    counts = (SOUND * 30000).astype(np.int16)
    hashes = {read(write(tmp_path / name, counts)).hash for name in ("a.wav", "a.aiff", "a.flac")}
    assert len(hashes) == 1
    assert read(write(tmp_path / "b.wav", counts, 4000)).hash not in hashes


def test_the_end_of_an_rf64_file_over_4_gb(tmp_path):
    header = bytearray(write(path := tmp_path / "big.wav", SOUND, format="RF64").read_bytes())
    start = header.index(b"data") + 8
    size = 5 * 10**9
    struct.pack_into("<QQQ", header, 20, start + size - 8, size, size // 2)
    with path.open("wb") as file:  # all but its ends is a hole, which takes no room
        file.write(header[:start])
        file.seek(start + size - 8000)
        file.write(header[start:])
    np.testing.assert_allclose(
        read(path, 0, size / 4000 - 2, size / 4000).samples, SOUND, atol=1e-4
    )


@pytest.mark.parametrize("riff_size", [0, 36])
def test_a_dead_batterys_wav_is_read_in_full(tmp_path, riff_size):
    content = bytearray(write(path := tmp_path / "a.wav", SOUND).read_bytes())
    whole = read(path)
    content[4:8], content[40:44] = struct.pack("<I", riff_size), bytes(4)
    path.write_bytes(content)
    assert read(path).hash == whole.hash


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.flac", "a.rf64"])
def test_a_truncated_file_is_read_as_far_as_it_goes(tmp_path, name):
    path = write(tmp_path / name, long := noise(20))
    os.truncate(path, path.stat().st_size // 2)
    sound = read(path)
    assert 15000 < len(sound.samples) <= 20000
    np.testing.assert_allclose(sound.samples, long[: len(sound.samples)], atol=1e-4)
    assert "cut short" in sound.file.warning


def test_a_short_span_is_read_with_its_surroundings(tmp_path):
    path = write(tmp_path / "a.wav", noise(10))
    assert [(x.start_s, x.end_s) for x in (read(path, 0, 5, 5), read(path, 0, 9.5, 12))] == [
        (4, 6),
        (8, 10),
    ]


def x_wav(path, second_piece_s):
    plain = write(path, noise(4)).read_bytes()
    pieces = b"".join(
        struct.pack("<6BHII16x", 9, 3, 28, 0, 0, s, 0, 0, 8000) for s in (0, second_piece_s)
    )
    body = plain[8:36] + b"harp" + struct.pack("<I", 56 + 64) + bytes(56) + pieces + plain[36:]
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def test_an_x_wav_is_refused_only_if_it_has_gaps(tmp_path):
    assert len(read(x_wav(tmp_path / "a.x.wav", 2)).samples) == 8000
    with pytest.raises(Unreadable, match="duty-cycled"):
        read(x_wav(tmp_path / "b.x.wav", 30))


def test_an_x_wav_longer_than_its_header_says_is_read_whole(tmp_path):
    path = x_wav(tmp_path / "a.x.wav", 2)
    whole = read(path)
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"data") + 4, 8000)
    path.write_bytes(content)
    assert read(path).hash == whole.hash
    assert "longer than its header" in read(path).file.warning


@pytest.mark.parametrize("command", ["score", "scan", "import"])
def test_bad_files_are_named_and_the_batch_goes_on(cli, tmp_path, command):
    folder = write(tmp_path / "in" / "good.wav", SOUND).parent
    (folder / "empty.wav").touch()
    (folder / "text.wav").write_text("not audio")
    (folder / "._good.wav").write_text("metadata")
    write(folder / "header.wav", SOUND[:0])
    write(folder / "nan.wav", SOUND * np.nan, subtype="FLOAT")
    out = ("--store", tmp_path / "s.h5") if command == "import" else ("--out", tmp_path / "out.csv")
    errors = cli(command, folder, *out, status=1).err
    for name in ("empty.wav", "text.wav", "header.wav", "nan.wav"):
        assert name in errors
    assert "good.wav" not in errors
    if command == "import":
        cli("export", tmp_path / "s.h5", "--out", tmp_path / "out.csv")
    assert [next(iter(row.values())) for row in read_csv(tmp_path / "out.csv")] == ["good.wav"]


@pytest.mark.only_on("linux")  # no other system allows such names
def test_a_name_that_is_not_utf8_goes_through_a_store(cli, tmp_path):
    soundfile.write(os.fsencode(tmp_path) + b"/caf\xe9.wav", SOUND, 2000)
    cli("import", tmp_path, "--store", tmp_path / "s.h5")
    cli("score", tmp_path / "s.h5", "--out", tmp_path / "out.csv")
    assert read_csv(tmp_path / "out.csv")[0]["clip_name"] == "caf\\xe9.wav"


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.integers(0, 180), st.sampled_from([0, 1, 127, 255])), max_size=6),
    st.integers(0, 400),
)
def test_a_damaged_header_gives_sound_or_a_reason(tmp_path, damage, length):
    content = bytearray(x_wav(path := tmp_path / "a.wav", 2).read_bytes())
    for place, value in damage:
        content[place] = value
    path.write_bytes(content[: length if length % 2 else None])
    try:
        assert np.isfinite(read(path).samples).all()
    except Unreadable as error:
        assert "a.wav" in str(error)


@pytest.mark.parametrize(
    ("name", "clock", "utc"),
    [
        ("NOPP6_EST_20090329_121500.wav", Clock(), "2009-03-29 17:15:00"),
        ("NEFSC_UTCm5_CH6_20161227_110000.wav", Clock(zone="UTC"), "2016-12-27 16:00:00"),
        ("67674121.181018013806.wav", Clock(zone="UTC-7"), "2018-10-18 08:38:06"),
        ("AMAR173.4.20190916T061248Z.wav", Clock(), "2019-09-16 06:12:48"),
        ("x_20140913T084017.774Z.wav", Clock(), "2014-09-13 08:40:17.774"),
        ("DUB_20200623_000152_885.wav", Clock(zone="America/Halifax"), "2020-06-23 03:01:52.885"),
        ("20231007_234400.WAV", Clock(zone="utc"), "2023-10-07 23:44:00"),
        ("buoy 07.10.2023-2344.wav", Clock("%d.%m.%Y-%H%M", "UTC+5:30"), "2023-10-07 18:14:00"),
    ],
)
def test_times_in_file_names(name, clock, utc):
    expected = datetime.fromisoformat(utc).replace(tzinfo=UTC)
    assert clock.start(name) == expected
    assert clock.start(Path("site", name)) == expected


def test_the_computers_zone_is_never_assumed():
    with pytest.raises(WhaleviewError, match="no time zone"):
        Clock().start("20231007_234400.WAV")
