"""Pull requests on GitHub, and what CI says about them."""
