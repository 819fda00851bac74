"""Files on their way in, by the tus protocol or in a plain form."""
