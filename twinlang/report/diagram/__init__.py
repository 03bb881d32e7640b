"""Path diagrams: graph (what is joined to what) -> rows -> routes -> layout -> drawing, or graph -> dot."""
