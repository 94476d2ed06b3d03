"""The loops that machine code is made of. Each is a frozen description that can emit itself."""
