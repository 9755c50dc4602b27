// For argmin and argmax of a Value, where BEATS is < or >. No place is LONG_MAX.
// Only the first value counts. Mesa's rusticl miscompiles a struct that it has to pad itself.
typedef struct {
  long place;
  Value value[8 / sizeof(Value)];
} Candidate;

static inline Candidate candidate(long place, Value value) {
  Candidate made;
  made.place = place;
  made.value[0] = value;
  return made;
}

// NaN beats any number, and the earlier place wins a tie.
static inline Candidate winner(Candidate a, Candidate b) {
  const bool a_is_nan = IS_NAN(a.value[0]);
  const bool b_is_nan = IS_NAN(b.value[0]);
  const bool tie = (a.value[0] == b.value[0]) | (a_is_nan & b_is_nan);
  const bool b_wins =
      (b.value[0] BEATS a.value[0]) | (b_is_nan & !a_is_nan) | (tie & (b.place < a.place));
  const bool takes_b = (a.place == LONG_MAX) | (b_wins & (b.place != LONG_MAX));
  return candidate(takes_b ? b.place : a.place, takes_b ? b.value[0] : a.value[0]);
}
