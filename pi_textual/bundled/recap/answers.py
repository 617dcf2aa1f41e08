"""How the model is given an answer to a pin."""

PIN_REPLY = "Replying to pin #"
