#include "ChildProcess.h"

#include "FileDescriptor.h"
#include "Fork.h"
#include "Jobs.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <memory>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>

using namespace topk;

/// How long a cancelled job can go on waiting.
constexpr int kPollMilliseconds = 20;

static void check(int error, const char *call) {
  if (error != 0)
    throw std::system_error(error, std::generic_category(), call);
}

/// Returns our end and the child's. Unlike a pipe, a socket can be written
/// without the risk of SIGPIPE.
static std::array<FileDescriptor, 2> connectSockets() {
  std::array<int, 2> numbers{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, numbers.data()) != 0)
    check(errno, "socketpair");
  std::array ends = {FileDescriptor(numbers[0]), FileDescriptor(numbers[1])};
  // If the host has closed a standard stream, a socket now has its number, and
  // would receive what the host prints.
  for (FileDescriptor &end : ends) {
    int moved = fcntl(end.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    check(moved < 0 ? errno : 0, "fcntl");
    end = FileDescriptor(moved);
  }
  return ends;
}

/// Unlike fork, posix_spawn does not copy the host's page tables.
static pid_t spawn(std::vector<std::string> &command, int channel, int log) {
  std::vector<char *> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string &word : command)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  std::unique_ptr<posix_spawn_file_actions_t,
                  decltype(&posix_spawn_file_actions_destroy)>
      destroyFiles(&files, posix_spawn_file_actions_destroy);
  for (int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    check(posix_spawn_file_actions_adddup2(
              &files, number == STDIN_FILENO ? channel : log, number),
          "posix_spawn");

  // Ctrl-C goes to a whole process group, and a service's SIGTERM to all its
  // processes. The host may mean to carry on, so the child blocks all but
  // SIGABRT, which is for getting a core dump.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGABRT);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t id = 0;
  int error = posix_spawn(&id, arguments.front(), &files, &attributes,
                          arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  check(error, "posix_spawn");
  return id;
}

/// Appends what has arrived, and closes the socket at its end.
static void receive(FileDescriptor &socket, std::string &text) {
  if (!socket.isOpen())
    return;
  std::array<char, 16384> buffer;
  ssize_t bytes =
      recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (bytes > 0)
    text.append(buffer.data(), bytes);
  else if (bytes == 0 || errno != EAGAIN)
    socket = FileDescriptor();
}

/// Sends what fits, and returns whether there is more to send.
static bool transmit(const FileDescriptor &socket, std::string_view &rest) {
  if (!socket.isOpen())
    return false;
  ssize_t bytes =
      send(socket.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (bytes < 0 && errno == EAGAIN)
    return true;
  // A child that has died takes no more, and its outcome will tell why.
  rest.remove_prefix(bytes < 0 ? rest.size() : bytes);
  if (rest.empty())
    shutdown(socket.get(), SHUT_WR);
  return !rest.empty();
}

namespace {
class Child {
public:
  explicit Child(std::vector<std::string> &command) {
    // A fork that copied the child's ends would keep them open after it ended.
    ForkGuard guard;
    auto [ourChannel, itsChannel] = connectSockets();
    auto [ourLog, itsLog] = connectSockets();
    id = spawn(command, itsChannel.get(), itsLog.get());
    channel = std::move(ourChannel);
    log = std::move(ourLog);
  }
  Child(const Child &) = delete;
  Child &operator=(const Child &) = delete;
  ~Child() {
    if (id == 0)
      return;
    // Once it has closed the channel, the host may reap it and its id be
    // reused.
    if (channel.isOpen())
      kill(id, SIGKILL);
    reap();
  }

  ChildOutcome converse(std::string_view request) {
    ChildOutcome outcome;
    bool isSending = true;
    while (channel.isOpen() || log.isOpen()) {
      throwIfCancelled();
      isSending = isSending && transmit(channel, request);
      short events = isSending ? POLLIN | POLLOUT : POLLIN;
      std::array<pollfd, 2> sockets = {
          {{channel.get(), events}, {log.get(), POLLIN}}};
      // Whatever ends the wait, the calls around it never block.
      poll(sockets.data(), sockets.size(), kPollMilliseconds);
      receive(channel, outcome.reply);
      receive(log, outcome.log);
    }
    outcome.status = reap();
    return outcome;
  }

private:
  std::optional<int> reap() {
    int status = 0;
    bool isKnown = TEMP_FAILURE_RETRY(waitpid(id, &status, 0)) == id;
    id = 0;
    return isKnown ? std::optional(status) : std::nullopt;
  }

  pid_t id = 0;
  FileDescriptor channel, log;
};
} // namespace

ChildOutcome topk::runChild(std::vector<std::string> command,
                            std::string_view request) {
  return Child(command).converse(request);
}
