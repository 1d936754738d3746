"""Loops over TFRecord frames and protobuf messages.

They read bytes from anywhere, and stay in range by one rule. The bytes are immutable and end with
`PADDING`; every range handed to a loop ends before the padding; and a length read from the bytes
is compared with what is left of its range before it is used. A loop may then read a little past
any position in a range, as long as it masks what it got.
"""
