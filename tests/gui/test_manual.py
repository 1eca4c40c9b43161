"""The manual, in the Help menu."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QTextDocument

from whaleview.gui.dialogs.manual import FIRST_PAGES, ManualPage


def test_it_opens_at_the_guide_with_pictures_that_fit(app):
    page = app.do("manual").window.findChild(ManualPage)
    assert page.document().begin().text() == "A first review"
    assert not page.horizontalScrollBar().maximum()
    picture = page.loadResource(QTextDocument.ResourceType.ImageResource.value, "images/clip.png")
    assert 600 < picture.width() <= page.viewport().width()
    for name in FIRST_PAGES.values():
        page.open_page(name)
        assert page.document().begin().blockFormat().headingLevel() == 1


def test_a_link_leads_to_its_heading(app):
    page = app.do("manual").window.findChild(ManualPage)
    page.setSource(QUrl("results.md#noaas-submission-files"))
    assert page.textCursor().block().text() == "NOAA's submission files"
    assert 0 <= page.cursorRect().top() < page.viewport().height() / 2
    page.backward()
    assert page.source().fileName() == "guide.md"
