"""The board of live runs: `pit agents`, and `/agents` inside the app."""
