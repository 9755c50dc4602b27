// For argmin and argmax of a Value, where BEATS is < or >. No place is LONG_MAX.
typedef struct {
  long place;
  Value value;
#if RL_OWN_PADDING && VALUE_BYTES < 8
  char padding[8 - VALUE_BYTES];
#endif
} Candidate;

static inline Candidate candidate(long place, Value value) {
  Candidate made;
  made.place = place;
  made.value = value;
  return made;
}

// NaN beats any number, and the earlier place wins a tie.
static inline Candidate winner(Candidate a, Candidate b) {
  const bool a_is_nan = IS_NAN(a.value);
  const bool b_is_nan = IS_NAN(b.value);
  const bool tie = (a.value == b.value) | (a_is_nan & b_is_nan);
  const bool b_wins =
      (b.value BEATS a.value) | (b_is_nan & !a_is_nan) | (tie & (b.place < a.place));
  const bool takes_b = (a.place == LONG_MAX) | (b_wins & (b.place != LONG_MAX));
  return candidate(takes_b ? b.place : a.place, takes_b ? b.value : a.value);
}
