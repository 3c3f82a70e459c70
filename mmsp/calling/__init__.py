"""What happens around a plain call: traces, spans, fall-back, fakes and prices."""
