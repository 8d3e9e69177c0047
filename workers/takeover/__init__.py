"""`helix spectask open`: a person takes a card over, and hands it back."""
