#include <new>
#include <utility>

#include "commands.hpp"
#include "console.hpp"
#include "ringlet/core/error.hpp"

int main(int count, char** arguments) {
  using namespace ringlet;
  cli::ignore_write_signals();
  try {
    std::visit([](auto&& command) { cli::run(std::forward<decltype(command)>(command)); },
               cli::parse_arguments(count, arguments));
    return 0;
  } catch (const cli::OutputClosed&) {
    return 1;
  } catch (const ArgumentError& error) {
    cli::say(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    cli::say("out of memory");
  } catch (const std::exception& error) {
    cli::say(error.what());
  }
  return 1;
}
