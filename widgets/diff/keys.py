"""The actions of the review screen."""

from pi_textual.widgets.bindings import Action

REVIEWING = (
    Action("app.review.down", "j down", "Next line"),
    Action("app.review.up", "k up", "Previous line"),
    Action("app.review.pageDown", "pagedown ctrl+d ctrl+f", "A page down"),
    Action("app.review.pageUp", "pageup ctrl+u ctrl+b", "A page up"),
    Action("app.review.top", "g home", "To the start"),
    Action("app.review.bottom", "shift+g end", "To the end"),
    Action("app.review.nextFile", "] tab", "Next file"),
    Action("app.review.previousFile", "[ shift+tab", "Previous file"),
    Action("app.review.nextChange", "} right", "Next change"),
    Action("app.review.previousChange", "{ left", "Previous change"),
    Action("app.review.search", "/", "Search the lines and the names"),
    Action("app.review.nextMatch", "n", "Next match"),
    Action("app.review.previousMatch", "shift+n", "Previous match"),
    Action("app.review.select", "v shift+v", "Start or end a range"),
    Action("app.review.selectDown", "shift+down shift+j", "Extend the range down"),
    Action("app.review.selectUp", "shift+up shift+k", "Extend the range up"),
    Action("app.review.comment", "c", "Comment on the line or the range, or change the comment"),
    Action("app.review.seen", "space x", "Tick the file as seen, and go to the next"),
    Action("app.review.takeBack", "u", "Take back the file's changes"),
    Action("app.review.edit", "e", "Open the file in your editor"),
    Action("app.review.sideBySide", "s", "Side by side, or not"),
    Action("app.review.files", "f", "Show or hide the list of files"),
    Action("app.review.reload", "r", "Look at the files again"),
    Action("app.review.close", "q escape", "Close"),
)
