"""Pure functions from declarations to Pandera schemas and SQL trees."""
