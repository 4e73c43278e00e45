class Display:
    def __init__(self, config): pass
