#pragma once

#include <optional>

#include "particles/files/outputs.hpp"
#include "particles/run/session.hpp"
#include "particles/set/saved_state.hpp"
#include "scenes/stage.hpp"

namespace ringlet::scenes::detail {

/// A Session that is drawn. The caller can stop between calls of advance().
class Player {
 public:
  Player(view::Viewer& viewer, const particles::Simulation& simulation, PlayOptions options);

  const std::string& sharing() const { return stage_.interop().description(); }

  bool is_finished() const { return is_closed_ || session_->is_finished(); }
  double progress() const { return session_->progress(); }
  std::size_t steps_done() const { return session_->steps_done(); }

  /// Obeys the keys, runs for a moment, and draws what is due.
  void advance();

  /// Ends the output and the pictures with the present step.
  void close();

 private:
  void begin();
  void take_steps(std::size_t most);
  void follow();
  void save_picture();
  particles::detail::NumberedFiles series() const;

  view::Viewer& viewer_;
  particles::Simulation simulation_;
  PlayOptions options_;
  bool replaces_pictures_;
  Stage stage_;
  std::optional<particles::detail::SavedState> start_;  // For the reset key.
  std::optional<particles::detail::Session> session_;
  std::optional<std::size_t> pictured_step_;
  particles::Values visited_;  // Two corners, for follow().
  std::size_t pictures_ = 0;
  bool is_closed_ = false;
};

}  // namespace ringlet::scenes::detail
