"""The numbers behind the plots, which the terminal and the HTML report both draw."""
