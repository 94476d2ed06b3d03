"""Recurrent operators. All but Circle's GRU and the basic LSTM kernel plan a `Recurrence`."""
