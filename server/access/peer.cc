// TCP has no SO_PEERCRED, so this asks sock_diag(7) about the peer's own socket.

#include "server/access/peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

#include "cache/file.h"

namespace kiln::server {
namespace {

struct Question {
  nlmsghdr header;
  inet_diag_req_v2 socket;
};

struct Answer {
  nlmsghdr header;
  inet_diag_msg socket;
};

}  // namespace

absl::StatusOr<uid_t> find_user_at(const Endpoint& remote, const Endpoint& local) {
  const uint8_t family = remote.ip.find(':') == std::string::npos ? AF_INET : AF_INET6;
  Question question{.header = {.nlmsg_len = sizeof question,
                               .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                               .nlmsg_flags = NLM_F_REQUEST},
                    .socket = {.sdiag_family = family,
                               .sdiag_protocol = IPPROTO_TCP,
                               .id = {.idiag_sport = htons(remote.port),
                                      .idiag_dport = htons(local.port),
                                      .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  absl::Status absent = absl::NotFoundError("the caller is no process of this machine");
  if (inet_pton(family, remote.ip.c_str(), question.socket.id.idiag_src) != 1 ||
      inet_pton(family, local.ip.c_str(), question.socket.id.idiag_dst) != 1) {
    return absent;
  }

  const cache::Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  Answer answer{};
  if (kernel.number() < 0 || send(kernel.number(), &question, sizeof question, 0) < 0 ||
      recv(kernel.number(), &answer, sizeof answer, MSG_DONTWAIT) < 0) {
    return absl::ErrnoToStatus(errno, "cannot ask the kernel who is calling");
  }
  // A socket that has been closed has no inode, and may pass for root's. With no connection at
  // all, the kernel answers with any listener on that port.
  if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.socket.idiag_inode == 0 ||
      answer.socket.idiag_state == TCP_LISTEN) {
    return absent;
  }
  return answer.socket.idiag_uid;
}

}  // namespace kiln::server
