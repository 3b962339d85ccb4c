#pragma once

#include <thread>

#include "core/cancel.h"

// The sockets of client libraries whose calls block.
namespace penstock {

// Shuts the socket down under such a call when the token is cancelled, for as long as the thread lives.
std::jthread ShutDownOnCancel(int socket, const CancelToken& cancel);

// A TCP connection that silently dies is then noticed in a minute and a half, not in the kernel's two hours.
void ProbeWhenIdle(int socket);

}  // namespace penstock
