"""Tables as people save them: finding the header, the types and the line that loads them."""
