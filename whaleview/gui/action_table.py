"""Every action, with its menu and its key. The menus and the list of keys are made from this."""

from dataclasses import dataclass

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.review.key_names import key_name

VERDICT_ACTIONS = {"yes": CALL, "no": NOT_CALL, "possible": POSSIBLE}
TABLE_ACTIONS = ("copy_box", "copy_table", "site_boxes")
WORKSPACE_ACTIONS = ("review", "recordings", "results")


@dataclass(frozen=True)
class Action:
    """One entry of a menu."""

    name: str
    text: str
    keys: str  # separated by spaces; review/key_names.py has those that differ on macOS
    tip: str
    checked: bool | None = None  # None unless it is a toggle
    repeats: bool = False  # while the key is held down


@dataclass(frozen=True)
class Submenu:
    """A menu whose entries are in SUBMENUS, or are added by the code that it belongs to."""

    name: str
    text: str


# fmt: off
MENUS: dict[str, tuple[Action | Submenu | None, ...]] = {
    "&File": (
        Action("open_folder", "Open folder…", "Ctrl+O", "Open a folder of clips or recordings"),
        Action("open_files", "Open files or a store…", "Ctrl+Shift+O", "Open audio or a review"),
        Submenu("recent", "Open recent"),
        Action("demo", "Open the demo", "", "Try whaleview on synthetic clips and recordings"),
        None,
        Action("add_table", "Add a table…", "Ctrl+T", "Labels, boxes or a detector's detections"),
        Action("preview_table", "Preview a table…", "Ctrl+Shift+T", "See how it is read first"),
        Action("add_folder", "Add a folder…", "", "Add more audio to this store"),
        Action("merge", "Merge colleagues' stores…", "", "Bring in their verdicts"),
        Action("relocate", "Find missing audio…", "", "Choose the folder that it moved to"),
        None,
        Submenu("export", "Export"),
        Action("save_figure", "Save the view as a figure…", "", "PNG, SVG or PDF"),
        Action("save_elsewhere", "Continue in another store…", "", "Copy the review, and go on"),
        None,
        Action("quit", "Quit", "Ctrl+Q", "Every verdict is already saved"),
    ),
    "&Review": (
        Action("yes", "Up-call", "Y", "Save this verdict and move on"),
        Action("no", "Not an up-call", "N", "Save this verdict and move on"),
        Action("possible", "Possible", "U", "Save this verdict and move on"),
        Submenu("instead", "It is this instead"),
        Action("note", "Write a note", "T", f"{key_name('Enter')} saves it"),
        Submenu("bounds", "Call bounds"),
        None,
        Action("undo", "Undo", "Ctrl+Z", "Take back the last change"),
        Action("redo", "Redo", "Ctrl+Shift+Z", "Make it again"),
        None,
        Action("class", "Choose the class", "Shift+C", "The class that Y, N and U are about"),
        Action("classes", "Define classes…", "", "Names, spellings, NOAA's codes and bands"),
        None,
        Action("blind", "Blind mode", "Ctrl+B", "Hide scores, paths and labels", checked=False),
        Action("cover", "Verdicts cover duplicates", "D", "Judge exact copies too", checked=False),
        Action("reviewer", "Reviewer's name…", "", "The name saved with each verdict"),
    ),
    "&Go": (
        Action("next", "Next clip", "Down", "Move on without a verdict", repeats=True),
        Action("previous", "Previous clip", "Up", "Move back", repeats=True),
        Action("next_page", "Next page", "PgDown", "Move on by a page", repeats=True),
        Action("previous_page", "Previous page", "PgUp", "Move back by a page", repeats=True),
        Action("first", "First clip", "Home", "The start of the queue"),
        Action("last", "Last clip", "End", "The end of the queue"),
        Action("first_waiting", "First clip without a verdict", "", "In this queue"),
        None,
        Action("extend_next", "Select the next too", "Shift+Down Shift+Right", "", repeats=True),
        Action("extend_previous", "Select the previous too", "Shift+Up Shift+Left", "",
               repeats=True),
        Action("select_all", "Select all", "Ctrl+A", "The whole queue or, in the grid, the page"),
        None,
        Action("site", "Choose a site", "Shift+S", "Limit the queues and the results to one"),
        Action("queue", "Choose a queue", "Q", "Which clips to look at"),
        Action("refresh", "Refresh the queue", "F5", "Drop the clips that no longer belong"),
        Submenu("sort", "Sort by"),
        Action("search", "Search", "Ctrl+F /", "Find clips by name, site, note or class"),
        Action("similar", "More like this", "M", "The store's clips that are most like this one"),
    ),
    "&Listen": (
        Action("play", "Play or stop", "Space", "Play the clip, or the box drawn on it"),
        Action("loop", "Loop", "L", "Play again and again", checked=False),
        Action("autoplay", "Play each clip", "A", "Play on arriving at a clip", checked=False),
        Action("band_pass", "Band-pass", "P", "Play only the call's frequencies", checked=False),
        Action("faster", "Faster", ".", "Raises the pitch, for small speakers"),
        Action("slower", "Slower", ",", "Lowers the pitch"),
        None,
        Action("pin", "Pin as the reference", "R", "Keep this clip in view; again to unpin"),
        Action("play_pinned", "Play the reference", "Shift+Space", "Play the pinned clip"),
    ),
    "&View": (
        Action("review", "Review", "F2", "Judge clips", checked=True),
        Action("recordings", "Recordings", "F3", "Browse the audio", checked=False),
        Action("results", "Results", "F4", "Daily presence at each site", checked=False),
        None,
        Action("grid", "Grid", "G", "Many clips at once", checked=False),
        Submenu("grid_size", "Clips in the grid"),
        None,
        Action("zoom_in", "Zoom in", "+ =", "Or turn the wheel", repeats=True),
        Action("zoom_out", "Zoom out", "-", "Or turn the wheel", repeats=True),
        Action("left", "Pan left", "Left", "In the grid, the previous clip", repeats=True),
        Action("right", "Pan right", "Right", "In the grid, the next clip", repeats=True),
        Action("reset", "Show the whole clip", "0", "Zoom out, and clear the box"),
        Action("clear", "Clear the selection", "Esc", "In Review, this zooms out too"),
        None,
        Action("equalise", "Remove steady noise", "E", "Makes faint calls plain", checked=True),
        Action("more_contrast", "More contrast", "Ctrl+Up", "Darken the noise", repeats=True),
        Action("less_contrast", "Less contrast", "Ctrl+Down", "Show more noise", repeats=True),
        Submenu("colours", "Colour map"),
        Submenu("range", "Frequency range"),
        None,
        Action("waveform", "Waveform", "W", "Above the spectrogram", checked=True),
        Action("filters", "Filter bank", "F", "The model's own filters", checked=True),
        Action("path", "Path on the spectrogram", "V", "The Viterbi states", checked=True),
        Action("pitch", "Pitch track", "Shift+V", "The call's contour, by state", checked=True),
        Action("call", "Call bounds", "B", "Where the call starts and ends", checked=True),
        Submenu("lanes", "Lanes"),
    ),
    "&Model": (
        Action("find_more", "Find more like these", "Ctrl+L",
               "Train a model on this class's boxes, and review what it finds"),
        Action("discard", "Discard the waiting candidates", "",
               "Those of Find more like these that have no verdict"),
        None,
        Submenu("models", "Use a sample model"),
        Action("open_model", "Use a model file…", "", "Load a model, and make it the active one"),
        Action("next_model", "Next loaded model", "Ctrl+M", "Make it the active one"),
        Action("close_model", "Unload the active model", "", "At least one stays loaded"),
        Action("save_model", "Save the active model as…", "", "To share it"),
        None,
        Action("raise", "Raise the threshold", "Ctrl+Right", "Fewer detections", repeats=True),
        Action("lower", "Lower the threshold", "Ctrl+Left", "More detections", repeats=True),
        None,
        Action("adapt", "Learn from the verdicts", "", "Adapt the model; use it if better"),
        Action("audit", "Random audit", "", "Estimate the detector's precision", checked=False),
        Action("agreement", "Reviewers' agreement", "", "Cohen's kappa", checked=False),
    ),
    "Re&cordings": (
        Action("scan", "Scan for calls…", "", "Run a detector over this store's recordings"),
        Action("deployments", "Deployments…", "", "The sites, their zones, details and files"),
        Action("short_files", "Browse the short files as recordings", "",
               "So that you can box calls in them, and scan them"),
        Action("record_paging", "Record paging as effort", "",
               "Each page that you turn counts as searched for the class", checked=False),
        Action("random_pages", "Random pages for recall", "",
               "Box every call on a random sample, with the detector hidden", checked=False),
        None,
        Action("go_to_time", "Go to a time", "Ctrl+G", "Type a date, a time or both"),
        Action("spectrogram", "Spectrogram settings…", "Ctrl+E", "Remembered for each class"),
        Action("select_here", "Select here", "I", "Start a selection without the mouse"),
        Submenu("box", "Move or resize the box"),
        Action("delete_box", "Delete the box", "Del Backspace",
               f"{key_name('Ctrl+Z')} brings it back"),
        Action("site_boxes", "List the whole site's boxes", "Shift+T",
               "List every box at this site, and not only the page's", checked=False),
        Action("copy_box", "Copy the box's row", "Ctrl+C", "For a spreadsheet"),
        Action("copy_table", "Copy the table", "Ctrl+Shift+C", "Every row, for a spreadsheet"),
        None,
        Action("context", "Context", "C", "The recording around the clip", checked=True),
        Action("wider", "Wider context", "Ctrl+-", "Up to 27 minutes"),
        Action("narrower", "Narrower context", "Ctrl+= Ctrl++", "Down to a few seconds"),
        Action("earlier", "Earlier context", "Alt+Left", "Move back", repeats=True),
        Action("later", "Later context", "Alt+Right", "Move on", repeats=True),
        Action("add_call", "Add the selection as a call", "Shift+Y", "Drag in the context first"),
    ),
    "Re&search": (
        Action("evaluation", "Evaluation", "F6", "Curves and the confusion matrix", checked=False),
        Action("inspector", "Model inspector", "F7", "What each state stands for", checked=False),
        Action("all_paths", "All paths", "F8", "The queue's paths as one picture", checked=False),
        Action("averages", "Averages and outliers", "F9", "Each class's spectrum", checked=False),
        None,
        Action("train", "Train and select models…", "F10", "From a recipe, on the current labels"),
        Action("reproduce", "Reproduce the thesis…", "", "Section 6.4, into a folder"),
        Action("reproduce_kaggle", "Reproduce its Kaggle test…", "", "6.3, on another store"),
        Action("import_hmm", "Import HMMs from arrays…", "", "Two .npz files"),
        Action("frames", "Export paths and features…", "", "For the queue, as CSV or HDF5"),
    ),
    "&Help": (
        Action("manual", "Manual", "", "Read how to review clips, scan a season and teach a call"),
        Action("keys", "Keys", "? F1", "List every key"),
        Action("cancel", "Cancel the running job", "Ctrl+.", "Stop long work"),
        Action("act", "Follow the message's advice", "Ctrl+Return Ctrl+Enter",
               "Press the message's button"),
        Action("dismiss", "Dismiss the message", "X", "Close the one that is showing"),
        Action("messages", "Earlier messages", "", "Read again those that have gone"),
        Action("log", "Show the log's folder", "", "Find the record of unexpected errors"),
        Action("about", "About whaleview", "", "Credits and citations"),
    ),
}
SUBMENUS: dict[str, tuple[Action, ...]] = {
    "bounds": (
        Action("accept_bounds", "Mark the call", "K", "Keep the box, or else the dashed lines"),
        Action("start_earlier", "Start earlier", "[", "Or drag the line"),
        Action("start_later", "Start later", "]", "Or drag the line"),
        Action("end_earlier", "End earlier", "{", "Or drag the line"),
        Action("end_later", "End later", "}", "Or drag the line"),
    ),
    "box": (
        Action("box_up", "Move up", "Alt+Up", "Or drag it", repeats=True),
        Action("box_down", "Move down", "Alt+Down", "Or drag it", repeats=True),
        Action("box_taller", "Raise its top", "Alt+Shift+Up", "Or drag it", repeats=True),
        Action("box_shorter", "Lower its top", "Alt+Shift+Down", "Or drag it", repeats=True),
    ),
    "lanes": (
        Action("states", "States", "S", "Paths, and the key to their colours", checked=True),
        Action("others", "Other models' states", "O", "One lane for each", checked=True),
        Action("posteriors", "State posteriors", "Shift+P", "How sure the path is", checked=False),
        Action("evidence", "Evidence for a call", "Shift+E", "Frame by frame", checked=True),
        Action("energies", "Filter energies", "Shift+F", "Each filter's output", checked=False),
        Action("features", "Features (MFCCs)", "Shift+M", "What the model is given", checked=False),
    ),
}
# fmt: on

# These act on the clip or the queue, so they must do nothing where neither is on screen.
_CLIP_ACTIONS = {
    *(
        entry.name
        for title in ("&Review", "&Go", "&Listen", "&View")
        for entry in MENUS[title]
        if entry
    ),
    *("wider", "narrower", "earlier", "later", "add_call"),
} - {
    *("undo", "redo", "blind", "cover", "reviewer", "site", "class", "classes", "refresh"),
    *WORKSPACE_ACTIONS,
}
_BROWSER_ACTIONS = {"go_to_time", "spectrogram", "select_here", "box", "delete_box", *TABLE_ACTIONS}
_REVIEW_ONLY_ACTIONS = {
    *("first_waiting", "extend_next", "extend_previous", "select_all", "queue", "sort"),
    *("search", "similar", "autoplay", "pin", "play_pinned", "grid", "grid_size", "range"),
    *("waveform", "filters", "lanes", "context", "wider", "narrower", "add_call", "cover"),
}
# The actions and submenus that are turned off in each workspace.
UNAVAILABLE_ACTIONS: dict[str, set[str]] = {
    "review": _BROWSER_ACTIONS,
    "recordings": _REVIEW_ONLY_ACTIONS,
    "results": _CLIP_ACTIONS | _BROWSER_ACTIONS,
}
# In Recordings these are about the page, or about its selection.
TEXTS_IN_RECORDINGS = {
    "next": "Next box",
    "previous": "Previous box",
    "first": "Start of the recordings",
    "last": "End of the recordings",
    "reset": "Usual length, around the selection",
    "call": "Boxes",
    "path": "Path and evidence",
    "accept_bounds": "Keep the selection, with no verdict",
    "earlier": "Move the box earlier",
    "later": "Move the box later",
}
