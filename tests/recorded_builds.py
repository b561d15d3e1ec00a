"""A recording that needs no OpenCL driver to make."""

from clwglint.recording.file import format_recording
from clwglint.recording.model import Build, RecordedDevice, Recording, Text, WholeFile


def recording_of(path, *options):
    """The text of a recording in which one file was built with these options, and nothing was launched."""
    build = Build(Text((WholeFile(path),)), options, {}, RecordedDevice("test", 256, 32768, ()), {})
    return format_recording(Recording(".", [build]))
