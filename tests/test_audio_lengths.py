"""The audio decides a file's length, whatever its header says.

Each file is written whole by soundfile, then spoilt as recorders and editors spoil them. What must
come back is what soundfile decodes from the whole file.
"""

import hashlib
import io
import os
import re
import struct

import numpy as np
import pytest
import soundfile
import xxhash
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

import whaleview
from tests.support import read_csv, with_calls
from whaleview.audio.formats import flac as flac_format
from whaleview.audio.formats import layout, mpeg
from whaleview.audio.reading import Span, Unreadable, file_facts, read_clip
from whaleview.audio.timeline import Timeline

RATE_HZ = 8000


def bursts(frames=60_000, channels=1, seed=0):
    """Noise whose level jumps, so that an encoder's bit rate varies."""
    rng = np.random.default_rng(seed)
    levels = np.repeat(rng.random(frames // 3000 + 1) ** 4, 3000)[:frames, None]
    return rng.normal(0, 0.15, (frames, channels)) * levels


def encode(samples, format_, subtype=None, rate_hz=RATE_HZ, **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate_hz, subtype, format=format_, **options)
    return buffer.getvalue()


def decode(content):
    return soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)[0][:, -1]


def check(folder, content, expected, warning, name="a.wav", atol=0.0):
    """The file has these samples on its last channel, whole and after seeks, and this warning."""
    path = folder / name
    path.write_bytes(content)
    facts = file_facts(str(path))
    assert (facts.frames, facts.warning) == (len(expected), warning)
    sound = read_clip(Span(str(path), facts.channels - 1))
    np.testing.assert_allclose(sound.samples, expected, rtol=0, atol=atol)
    assert sound.file == facts
    timeline = Timeline.of(str(path))
    for first in [*np.random.default_rng(0).integers(0, len(expected), 12), len(expected) - 9]:
        times_s = first / facts.rate_hz, (first + 3000) / facts.rate_hz
        found = timeline.read(*times_s, facts.channels - 1, facts.rate_hz)
        np.testing.assert_allclose(found, expected[first : first + 3000], rtol=0, atol=atol)


# WAV, AIFF and their relatives

CONTAINERS = {
    "wav": ("WAV", "PCM_16", "FILE"),
    "wav, 8 bits": ("WAV", "PCM_U8", "FILE"),
    "wav, float": ("WAV", "FLOAT", "FILE"),
    "wav, ADPCM": ("WAV", "IMA_ADPCM", "FILE"),
    "extensible": ("WAVEX", "PCM_24", "FILE"),
    "rifx": ("WAV", "PCM_16", "BIG"),
    "rf64": ("RF64", "PCM_24", "FILE"),
    "w64": ("W64", "PCM_16", "FILE"),
    "aiff": ("AIFF", "PCM_24", "FILE"),
    "aifc, little-endian": ("AIFF", "PCM_16", "LITTLE"),
    "aifc, float": ("AIFF", "FLOAT", "FILE"),
}
ID3V1 = b"TAG" + b"A title".ljust(125, b"\0")
ID3V2 = b"ID3\4\0\0\0\0\1\0" + b"TIT2\0\0\0\6\0\0\3Whale".ljust(128, b"\0")


def contained(kind, samples, rate_hz=RATE_HZ):
    format_, subtype, endian = CONTAINERS[kind]
    return encode(samples, format_, subtype, rate_hz, endian=endian)


def audio_start(content):
    if content.startswith(b"FORM"):
        return content.index(b"SSND") + 16
    return content.index(b"data") + (24 if content.startswith(b"riff") else 8)


def with_old_header(kind, samples, frames, rate_hz=RATE_HZ):
    """All the samples, under the header that the file had when it was `frames` long."""
    whole = contained(kind, samples, rate_hz)
    start = audio_start(whole)
    return contained(kind, samples[:frames], rate_hz)[:start] + whole[start:]


def chunk(content, name, body):
    """A chunk as this file's container writes them."""
    if content.startswith(b"riff"):
        return name + bytes(12) + struct.pack("<Q", 24 + len(body)) + body + bytes(-len(body) % 8)
    order = ">" if content.startswith((b"FORM", b"RIFX")) else "<"
    return name + struct.pack(f"{order}I", len(body)) + body + bytes(len(body) % 2)


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize(("frames", "warning"), [(9000, layout.UNDERSTATED), (0, layout.UNSTATED)])
@pytest.mark.parametrize("is_tagged", [False, True])
def test_a_file_longer_than_its_header_says_is_read_whole(
    tmp_path, kind, frames, warning, is_tagged
):
    samples = bursts(channels=2)
    content = with_old_header(kind, samples, frames)
    if is_tagged:
        content += chunk(content, b"LIST", b"INFO and more") + ID3V1
    check(tmp_path, content, decode(contained(kind, samples)), warning)


@pytest.mark.parametrize("kind", ["wav", "rifx", "rf64", "w64", "aiff"])
@pytest.mark.parametrize(
    "trailer",
    [
        lambda content: chunk(content, b"LIST", b"INFOodd") + chunk(content, b"cue ", bytes(28)),
        lambda content: chunk(content, b"guan", b"GUANO|Version: 1.0\n") + bytes(400),
        lambda content: chunk(content, b"bext", bytes(602))[:100],
        lambda content: chunk(content, b"id3 ", ID3V2) + b"left over by an editor",
        lambda content: chunk(content, b"Mine", contained("wav", bursts(900))),
        lambda content: ID3V2,
        lambda content: ID3V1,
        lambda content: bytes(300) + ID3V1,
        lambda content: bytes(70_000),
        lambda content: b"\xff" * 512,
    ],
)
def test_metadata_and_padding_after_the_audio_are_not_audio(tmp_path, kind, trailer):
    content = contained(kind, bursts(8000))
    check(tmp_path, content + trailer(content), decode(content), "")


@pytest.mark.parametrize("padding", [b"", b"\0"])
def test_a_chunk_after_an_odd_number_of_bytes_is_found_padded_or_not(tmp_path, padding):
    content = contained("wav, 8 bits", bursts(8001))
    unpadded = content[: 44 + 8001]
    check(tmp_path, unpadded + padding + chunk(content, b"Mine", bytes(50)), decode(content), "")


def test_audio_that_looks_like_a_chunk_or_begins_with_silence_is_audio(tmp_path):
    for disguise in (b"abcd\x10\0\0\0", bytes(20_000)):
        counts = (bursts() * 30_000).astype(np.int16)
        counts[9000 : 9000 + len(disguise) // 2, 0] = np.frombuffer(disguise, "<i2")
        check(
            tmp_path, with_old_header("wav", counts, 9000), counts[:, 0] / 2**15, layout.UNDERSTATED
        )


def test_a_codec_that_cannot_seek_is_read_in_order(tmp_path):
    content = encode(bursts(64_000), "WAV", "GSM610")
    check(tmp_path, content, decode(content), "")


def test_a_wav_with_metadata_but_no_samples_has_no_audio(tmp_path):
    content = contained("wav", bursts()[:0])
    (tmp_path / "a.wav").write_bytes(content + chunk(content, b"LIST", b"INFO" * 50))
    with pytest.raises(Unreadable, match="no audio"):
        file_facts(str(tmp_path / "a.wav"))


@pytest.mark.parametrize("kind", ["wav", "rifx", "rf64", "w64", "aiff"])
def test_a_file_shorter_than_its_header_says_is_read_to_its_end(tmp_path, kind):
    content = contained(kind, bursts(channels=2))
    start = audio_start(content)
    cut = content[: start + (len(content) - start) // 2 + 1]
    check(tmp_path, cut, decode(content)[:30_000], layout.TRUNCATED)


@pytest.mark.parametrize("kind", ["wav", "extensible", "aiff"])
@pytest.mark.parametrize("stated", ["wrapped", 0, 0xFFFFFFFF, 90_000])
@pytest.mark.parametrize("is_tagged", [False, True])
def test_a_file_past_4_gb_is_read_whole(tmp_path, kind, stated, is_tagged):
    content = contained(kind, bursts(2 * RATE_HZ, channels=3))
    start = audio_start(content)
    audio = content[start:]
    repeats = 9 * 10**9 // len(audio)
    size = repeats * len(audio) % 2**32 if stated == "wrapped" else stated
    if kind == "aiff":
        size += 8 if stated == "wrapped" else 0
        header = content[: start - 12] + struct.pack(">I", size) + bytes(8)
    else:
        header = content[: start - 4] + struct.pack("<I", size)
    places = [0, *(n * 2**30 // len(audio) for n in (1, 2, 4, 8)), repeats - 1]
    path = tmp_path / "big.wav"
    with path.open("wb") as file:  # The rest is a hole, which takes no room on the disk.
        file.write(header)
        for place in places:
            file.seek(start + place * len(audio))
            file.write(audio)
        if is_tagged:
            file.write(chunk(content, b"LIST", b"INFO" * 50))
    facts = file_facts(str(path))
    assert facts.duration_s == 2 * repeats
    assert facts.warning in (layout.UNDERSTATED, layout.UNSTATED)
    for place in places:
        sound = read_clip(Span(str(path), 2, 2 * place, 2 * place + 2))
        np.testing.assert_array_equal(sound.samples, decode(content))


# FLAC


def stating(flac, frames):
    """The FLAC file with another length in the 36 bits of STREAMINFO that hold it."""
    fields = int.from_bytes(flac[18:26]) >> 36 << 36 | frames
    return flac[:18] + fields.to_bytes(8) + flac[26:]


def flac_frame_start(flac, number):
    """Where one of the first 128 frames begins, in an 8 kHz, 16-bit mono file."""
    return flac.index(b"\xff\xf8\xc4\x08" + bytes([number]))


@pytest.mark.parametrize(
    ("stated", "warning"),
    [
        (0, layout.UNSTATED),
        (9000, layout.UNDERSTATED),
        (8192, layout.UNDERSTATED),
        (600_000, ""),
        (1_200_000, layout.TRUNCATED),
    ],
)
@pytest.mark.parametrize(("before", "after"), [(b"", b""), (ID3V2, ID3V1)])
def test_a_flac_has_the_length_of_its_frames(tmp_path, stated, warning, before, after):
    flac = encode(bursts(600_000, channels=2), "FLAC", "PCM_24")
    check(tmp_path, before + stating(flac, stated) + after, decode(flac), warning, "a.flac")


@pytest.mark.parametrize("into_frame", [0, 3, 100])
@pytest.mark.parametrize("number", [1, 7, 14])
def test_a_cut_flac_ends_with_its_last_whole_frame(tmp_path, number, into_frame):
    flac = encode(bursts(15 * 4096), "FLAC")
    cut = flac[: flac_frame_start(flac, number) + into_frame]
    check(tmp_path, cut, decode(flac)[: number * 4096], layout.TRUNCATED, "a.flac")


def test_a_flac_whose_first_frames_were_cut_out_begins_with_the_next(tmp_path):
    flac = encode(bursts(), "FLAC")
    cut = flac[: flac_frame_start(flac, 0)] + flac[flac_frame_start(flac, 5) :]
    check(tmp_path, cut, decode(flac)[5 * 4096 :], layout.TRUNCATED, "a.flac")


@pytest.mark.parametrize("stated", [0, 2_000_000])
def test_a_flac_is_not_decoded_to_find_its_length(tmp_path, monkeypatch, stated):
    (tmp_path / "a.flac").write_bytes(stating(encode(bursts(2_000_000), "FLAC"), stated))
    counts = []
    read = layout.FileBytes.read

    def counting(*arguments):
        counts.append(len(content := read(*arguments)))
        return content

    monkeypatch.setattr(layout.FileBytes, "read", counting)
    assert file_facts(str(tmp_path / "a.flac")).frames == 2_000_000
    assert 0 < sum(counts) < (tmp_path / "a.flac").stat().st_size / 3


# MP3

MP3_FORMATS = [(8000, 1), (24000, 2), (44100, 1), (48000, 2)]
# LAME's delay and the decoder's, which are removed only if a Xing header says to.
DELAY = 576 + 529


def mp3_frame_starts(mp3, rate_hz):
    """By the standard's formula for Layer III, which is all that LAME writes."""
    is_mpeg1 = rate_hz >= 32000
    kbps = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160]
    if is_mpeg1:
        kbps = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320]
    starts = [0]
    while starts[-1] < len(mp3):
        byte = mp3[starts[-1] + 2]
        size = (144_000 if is_mpeg1 else 72_000) * kbps[byte >> 4] // rate_hz + (byte >> 1 & 1)
        starts.append(starts[-1] + size)
    return starts


@pytest.mark.parametrize(("rate_hz", "channels"), MP3_FORMATS)
@pytest.mark.parametrize(
    "options", [{}, {"bitrate_mode": "CONSTANT", "compression_level": 0.9}], ids=["vbr", "cbr"]
)
def test_an_mp3_gives_the_same_samples_after_a_seek(tmp_path, rate_hz, channels, options):
    mp3 = encode(bursts(150_000, channels), "MP3", rate_hz=rate_hz, **options)
    (tmp_path / "a.mp3").write_bytes(ID3V2 + mp3 + ID3V1)
    whole = read_clip(Span(str(tmp_path / "a.mp3"), channels - 1)).samples
    np.testing.assert_allclose(whole[:149_000], decode(mp3)[:149_000], atol=1e-6)
    check(tmp_path, ID3V2 + mp3 + ID3V1, whole, "", "a.mp3", atol=1e-6)


@pytest.mark.parametrize(("rate_hz", "channels"), MP3_FORMATS)
def test_an_mp3_with_no_xing_header_has_the_length_of_its_frames(
    tmp_path, monkeypatch, rate_hz, channels
):
    monkeypatch.setattr(mpeg, "STREAM_FRAMES", 50)
    mp3 = encode(bursts(150_000, channels), "MP3", rate_hz=rate_hz)
    starts = mp3_frame_starts(mp3, rate_hz)
    (tmp_path / "a.mp3").write_bytes(mp3[starts[1] :])
    whole = read_clip(Span(str(tmp_path / "a.mp3"), channels - 1)).samples
    assert len(whole) == (len(starts) - 2) * (1152 if rate_hz >= 32000 else 576)
    np.testing.assert_allclose(whole[DELAY : DELAY + 150_000], decode(mp3), atol=1e-6)
    check(tmp_path, ID3V2 + mp3[starts[1] :] + ID3V1, whole, "", "a.mp3", atol=1e-6)


def test_a_cut_mp3_ends_with_its_last_whole_frame(tmp_path):
    mp3 = encode(bursts(), "MP3")
    cut = mp3[: mp3_frame_starts(mp3, RATE_HZ)[41] + 30]
    expected = decode(mp3)[: 40 * 576 - DELAY]
    check(tmp_path, cut, expected, layout.TRUNCATED, "a.mp3", atol=1e-6)
    other = encode(bursts(seed=1), "MP3")
    expected = np.concatenate([expected, decode(other)])
    check(tmp_path, cut + other, expected, layout.JOINED, "b.mp3", atol=1e-6)


def test_bytes_after_an_mp3_that_resemble_frames_are_not_audio(tmp_path):
    mp3 = encode(bursts(), "MP3")
    quiet_pcm = np.tile(np.array([-1, 20], "<i2"), 5000).tobytes()
    check(tmp_path, mp3 + quiet_pcm, decode(mp3), "", "a.mp3", atol=1e-6)


def test_an_mp3_that_begins_inside_a_frame_is_read_from_the_next(tmp_path):
    mp3 = encode(bursts(), "MP3")
    starts = mp3_frame_starts(mp3, RATE_HZ)
    (tmp_path / "a.mp3").write_bytes(mp3[starts[41] - 30 :])
    samples = read_clip(Span(str(tmp_path / "a.mp3"))).samples
    assert len(samples) == (len(starts) - 42) * 576
    expected = decode(mp3)[50 * 576 - DELAY :]
    np.testing.assert_allclose(samples[10 * 576 :][: len(expected)], expected, atol=1e-6)


@pytest.mark.parametrize(("stated", "warning"), [(20, layout.UNDERSTATED), (900, layout.TRUNCATED)])
def test_a_wrong_count_in_a_xing_header_is_not_believed(tmp_path, stated, warning):
    mp3 = encode(bursts(), "MP3")
    at = mp3.index(b"Xing") + 8
    (tmp_path / "a.mp3").write_bytes(mp3[:at] + stated.to_bytes(4) + mp3[at + 4 :])
    sound = read_clip(Span(str(tmp_path / "a.mp3")))
    assert sound.file.warning == warning
    assert 60_000 <= len(sound.samples) < 60_000 + 1152
    np.testing.assert_allclose(sound.samples[:60_000], decode(mp3), atol=1e-6)


def test_a_whole_mp3_keeps_the_hash_that_stores_have_for_it(tmp_path):
    """That hash has the length which libsndfile estimates, not the true one."""
    mp3 = encode(bursts(), "MP3")
    path = tmp_path / "a.mp3"
    path.write_bytes(mp3[mp3_frame_starts(mp3, RATE_HZ)[1] :])
    key = f"{hashlib.sha256(path.read_bytes()).hexdigest()} 0 0 {soundfile.info(path).frames}"
    sound = read_clip(Span(str(path)))
    assert len(sound.samples) != soundfile.info(path).frames
    assert sound.hash == xxhash.xxh3_64_intdigest(key.encode(), RATE_HZ)


def test_a_long_files_frames_are_counted_again_only_when_it_changes(tmp_path, monkeypatch):
    mp3 = encode(bursts(), "MP3")
    path = tmp_path / "a.mp3"
    path.write_bytes(mp3 * 30)
    calls = []
    find_layout = mpeg.find_layout
    monkeypatch.setattr(mpeg, "find_layout", lambda *x: calls.append(x) or find_layout(*x))
    assert [file_facts(str(path)).frames for _ in range(3)] == [30 * 60_000] * 3
    assert len(calls) == 1
    os.truncate(path, 29 * len(mp3))
    assert file_facts(str(path)).frames == 29 * 60_000


# Ogg


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_an_ogg_file_gives_the_same_samples_after_a_seek(tmp_path, subtype):
    ogg = encode(bursts(100_123), "OGG", subtype)
    check(tmp_path, ogg, decode(ogg), "", "a.ogg", atol=1e-4)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("into_page", [0, 10, 500])
def test_a_cut_ogg_file_ends_with_its_last_whole_page(tmp_path, subtype, into_page):
    ogg = encode(bursts(100_000), "OGG", subtype)
    pages = [found.start() for found in re.finditer(b"OggS", ogg)]
    frames = struct.unpack_from("<q", ogg, pages[4] + 6)[0]
    if subtype == "OPUS":  # It counts at 48 kHz, and includes the samples that are skipped.
        frames = (frames - struct.unpack_from("<H", ogg, ogg.index(b"OpusHead") + 10)[0]) // 6
    check(
        tmp_path, ogg[: pages[5] + into_page], decode(ogg)[:frames], layout.TRUNCATED, "a.ogg", 1e-4
    )


# Every format

FORMATS = [
    ("WAV", "PCM_16"),
    ("AIFF", "PCM_16"),
    ("W64", "PCM_16"),
    ("RF64", "PCM_16"),
    ("FLAC", "PCM_16"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]


@pytest.mark.parametrize(("format_", "subtype"), FORMATS)
@pytest.mark.parametrize("lengths", [(30_000, 9000, 50_000), (200_000,) * 5], ids=["mixed", "same"])
def test_files_joined_end_to_end_are_all_read(tmp_path, format_, subtype, lengths):
    encoded = {
        frames: encode(bursts(frames, seed=frames), format_, subtype) for frames in set(lengths)
    }
    parts = [encoded[frames] for frames in lengths]
    expected = np.concatenate([decode(part) for part in parts])
    check(tmp_path, b"".join(parts), expected, layout.JOINED, atol=1e-4)


@pytest.mark.parametrize(("format_", "subtype"), FORMATS)
def test_joined_files_of_different_rates_are_refused(tmp_path, format_, subtype):
    parts = [encode(bursts(20_000), format_, subtype, rate_hz) for rate_hz in (8000, 16000)]
    (tmp_path / "a.wav").write_bytes(b"".join(parts))
    with pytest.raises(Unreadable, match="different sample rates"):
        file_facts(str(tmp_path / "a.wav"))


@pytest.mark.parametrize("format_", ["FLAC", "MP3"])
@pytest.mark.parametrize("frames", [4000, 9001, 300_000])
def test_a_well_formed_file_is_opened_with_no_search(tmp_path, monkeypatch, format_, frames):
    monkeypatch.delattr(flac_format, "_locate")
    monkeypatch.delattr(mpeg, "_read_runs")
    (tmp_path / "a").write_bytes(encode(bursts(frames, channels=2), format_))
    assert file_facts(str(tmp_path / "a")).frames == frames


@pytest.fixture(scope="module")
def small_files():
    return [encode(bursts(9000), format_, subtype) for format_, subtype in FORMATS]


@settings(max_examples=300)
@given(
    which=st.integers(0, len(FORMATS) - 1),
    damage=st.lists(
        st.tuples(st.integers(-60, 120), st.sampled_from([0, 1, 127, 255])), max_size=4
    ),
    length=st.none() | st.integers(1, 200) | st.integers(1, 9000),
    copies=st.integers(1, 2),
)
def test_any_damage_gives_sound_or_a_reason(tmp_path, small_files, which, damage, length, copies):
    content = bytearray(small_files[which])
    for place, value in damage:
        content[place] = value
    (tmp_path / "a.mp3").write_bytes(content[:length] * copies)
    try:
        sound = read_clip(Span(str(tmp_path / "a.mp3")))
    except Unreadable as error:
        assert "a.mp3" in str(error)
    else:
        assert len(sound.samples) == sound.file.frames
        assert np.isfinite(sound.samples).all()


def test_a_scan_finds_the_calls_beyond_a_wrong_header_and_counts_the_true_hours(
    cli, tmp_path, model
):
    # Files with the very same audio would count once.
    samples, *others = (
        resample_poly(with_calls([5, 33], seconds=40, seed=seed, snr_db=14), 4, 1)
        for seed in range(5)
    )
    flacs = [encode(other, "FLAC") for other in others[:3]]
    mp3 = encode(samples, "MP3")
    halves = np.split(samples, 2)
    files = {
        "stale.wav": with_old_header("wav", samples, 9000),
        "stale.aiff": with_old_header("aiff", others[3], 9000),
        "unstated.flac": stating(flacs[0], 0),
        "understated.flac": stating(flacs[1], 9000),
        "overstated.flac": stating(flacs[2], 2 * len(samples)),
        "headless.mp3": mp3[mp3_frame_starts(mp3, RATE_HZ)[1] :],
        "joined.mp3": b"".join(encode(half, "MP3") for half in halves),
        "chained.ogg": b"".join(encode(half, "OGG") for half in halves),
    }
    (tmp_path / "in").mkdir()
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)

    ran = cli("scan", tmp_path / "in", "--out", tmp_path / "out.csv", "--store", tmp_path / "s.h5")

    rows = read_csv(tmp_path / "out.csv")
    for name in files:
        starts_s = [float(row["start"]) for row in rows if row["filename"] == name]
        assert starts_s == pytest.approx([5, 33], abs=0.5), name
        assert (name in ran.err) == (name != "headless.mp3")
    store = whaleview.Store.open(tmp_path / "s.h5", read_only=True)
    assert store.recordings.duration.tolist() == pytest.approx([40] * len(files), abs=0.3)
    # Audio that a header promises, and the file lacks, cannot have been searched.
    assert store.recordings.path.tolist(~store.scanned) == ["in/overstated.flac"]
