"""The web application: pages for coders and managers, and a JSON API."""
