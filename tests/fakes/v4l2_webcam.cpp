// Preloaded into a process, this makes /dev/zero a 30 Hz Video4Linux webcam for OpenCV's V4L2 code.
// In WEBCAM_DIRECTORY, frames.yuyv holds the VGA frames that it loops over, and `state` holds
// "unplugged", "stall", "busy" or nothing. Like a real driver, it queues frames for a slow reader.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr unsigned WIDTH = 640, HEIGHT = 480, FRAME_BYTES = WIDTH * HEIGHT * 2, FPS = 30;
unsigned bufferCount = 1, sequence = 0;
void* buffers[VIDEO_MAX_FRAME];
timespec frameTime;

int openFile(const char* name) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("WEBCAM_DIRECTORY"), name);
  return open(path, O_RDONLY);
}

bool hasState(const char* word) {
  char state[64] = {};
  int file = openFile("state");
  read(file, state, sizeof state - 1);
  close(file);
  return strstr(state, word);
}

bool isWebcam(int fd) {
  struct stat file;
  return fd >= 0 && !fstat(fd, &file) && S_ISCHR(file.st_mode) && file.st_rdev == makedev(1, 5);
}

void dequeueFrame(v4l2_buffer* buffer) {
  while (hasState("stall")) usleep(10000);
  frameTime.tv_nsec += 1000000000 / FPS;
  frameTime.tv_sec += frameTime.tv_nsec / 1000000000;
  frameTime.tv_nsec %= 1000000000;
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &frameTime, nullptr);
  buffer->index = sequence % bufferCount;
  buffer->bytesused = FRAME_BYTES;
  int file = openFile("frames.yuyv");
  off_t frameCount = lseek(file, 0, SEEK_END) / FRAME_BYTES;
  pread(file, buffers[buffer->index], FRAME_BYTES, sequence++ % frameCount * FRAME_BYTES);
  close(file);
}

int handleRequest(unsigned request, void* argument) {
  if (hasState("unplugged")) return errno = ENODEV, -1;
  auto* buffer = static_cast<v4l2_buffer*>(argument);
  switch (request) {
    case VIDIOC_QUERYCAP:
      static_cast<v4l2_capability*>(argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE;
      return 0;
    case VIDIOC_S_FMT:
      if (hasState("busy")) return errno = EBUSY, -1;
      [[fallthrough]];
    case VIDIOC_G_FMT:
      static_cast<v4l2_format*>(argument)->fmt.pix = {
          WIDTH, HEIGHT, V4L2_PIX_FMT_YUYV, V4L2_FIELD_NONE, WIDTH * 2, FRAME_BYTES};
      return 0;
    case VIDIOC_G_PARM:
      static_cast<v4l2_streamparm*>(argument)->parm.capture.timeperframe = {1, FPS};
      return 0;
    case VIDIOC_REQBUFS:
      bufferCount = static_cast<v4l2_requestbuffers*>(argument)->count;
      return 0;
    case VIDIOC_STREAMON:
      return clock_gettime(CLOCK_MONOTONIC, &frameTime);
    case VIDIOC_DQBUF:
      dequeueFrame(buffer);
      [[fallthrough]];
    case VIDIOC_QUERYBUF:
      buffer->length = FRAME_BYTES;
      buffer->m.offset = buffer->index * FRAME_BYTES;
      return 0;
    case VIDIOC_QBUF:
    case VIDIOC_STREAMOFF:
    case VIDIOC_S_PARM:
      return 0;
    default:
      return errno = EINVAL, -1;
  }
}

}  // namespace

extern "C" int ioctl(int fd, unsigned long request, ...) {
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (isWebcam(fd)) return handleRequest(request, argument);
  return reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
}

extern "C" void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
  auto realMmap = reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"));
  if (!isWebcam(fd)) return realMmap(address, size, protection, flags, fd, offset);
  return buffers[offset / FRAME_BYTES] =
             realMmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

extern "C" void* mmap64(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
  return mmap(address, size, protection, flags, fd, offset);
}
