"""`twinlang play`: a local page on which a class changes a model and sees what follows."""
