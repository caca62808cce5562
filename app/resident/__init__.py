"""A private background process that keeps the models loaded between one-shot commands, and exits when idle.

It saves those commands the seconds that importing torch and transformers takes. It reads no notes and writes no state.
"""
