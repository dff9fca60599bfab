// An OpenNI2 driver for a fake camera. It reads the directory of FakeOpenNiCamera: color.raw and
// depth.raw are its VGA images, and the words in `state` select its behavior.
// Like PS1080 it starts mirrored, unregistered and at QVGA, and registers only a depth stream.
#define XN_NEW(type, args...) new type(args)
#define XN_DELETE(p) delete (p)
#include <Driver/OniDriverAPI.h>
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

using namespace oni::driver;
using namespace std::chrono;

namespace {

constexpr int WIDTH = 640, HEIGHT = 480, FPS = 30, PARALLAX = 40, PADDING = 32;

std::string readFile(const char* name) {
  Dl_info self;
  dladdr(&WIDTH, &self);
  auto path = std::filesystem::path(self.dli_fname).parent_path() / "../.." / name;
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

bool hasState(const char* word) { return readFile("state").find(word) != std::string::npos; }

template <class T> OniStatus writeValue(T value, void* data, int* size) {
  if (*size < int(sizeof value)) return ONI_STATUS_BAD_PARAMETER;
  std::memcpy(data, &value, *size = sizeof value);
  return ONI_STATUS_OK;
}

void hangIf(const char* word) {
  if (hasState(word)) std::this_thread::sleep_for(hours(1));
}

std::atomic<int> registration{0};

class Stream : public StreamBase {
 public:
  Stream(OniSensorType sensor, OniVideoMode mode) : sensor(sensor), mode(mode) {}

  OniStatus start() override {
    running = true;
    thread = std::thread([this] { produceFrames(); });
    return ONI_STATUS_OK;
  }

  void stop() override {
    hangIf("hang-on-stop");
    running = false;
    if (thread.joinable()) thread.join();
  }

  int getRequiredFrameSize() override { return getStride() * mode.resolutionY; }

  OniStatus getProperty(int id, void* data, int* size) override {
    switch (id) {
      case ONI_STREAM_PROPERTY_CROPPING: return writeValue(OniCropping{}, data, size);
      case ONI_STREAM_PROPERTY_HORIZONTAL_FOV: return writeValue(getFov(WIDTH), data, size);
      case ONI_STREAM_PROPERTY_VERTICAL_FOV: return writeValue(getFov(HEIGHT), data, size);
      case ONI_STREAM_PROPERTY_VIDEO_MODE: return writeValue(mode, data, size);
      case ONI_STREAM_PROPERTY_MAX_VALUE: return writeValue(10000, data, size);
      case ONI_STREAM_PROPERTY_STRIDE: return writeValue(getStride(), data, size);
      case ONI_STREAM_PROPERTY_MIRRORING: return writeValue(mirrored, data, size);
      default: return ONI_STATUS_NOT_SUPPORTED;
    }
  }

  OniStatus setProperty(int id, const void* data, int) override {
    if (id == ONI_STREAM_PROPERTY_VIDEO_MODE) mode = *static_cast<const OniVideoMode*>(data);
    else if (id != ONI_STREAM_PROPERTY_MIRRORING) return ONI_STATUS_NOT_SUPPORTED;
    else if (!hasState("stuck-mirror")) mirrored = *static_cast<const int*>(data);
    return ONI_STATUS_OK;
  }

 private:
  bool isDepth() const { return sensor == ONI_SENSOR_DEPTH; }
  int getBytesPerPixel() const { return isDepth() ? 2 : 3; }
  int getStride() const { return mode.resolutionX * getBytesPerPixel() + padding; }

  // Like PS1080, it reports the depth lens for both streams, unless it is "calibrated".
  float getFov(int pixels) const {
    return 2 * std::atan(pixels / 2.f / (!isDepth() && hasState("calibrated") ? 525 : 570));
  }

  std::vector<char> renderImage() const {
    std::string source = readFile(isDepth() ? "depth.raw" : "color.raw");
    std::vector<char> image(getStride() * mode.resolutionY);
    int step = WIDTH / mode.resolutionX, shift = isDepth() && !registration ? PARALLAX : 0;
    for (int y = 0; y < mode.resolutionY; ++y)
      for (int x = 0; x < mode.resolutionX; ++x) {
        int column = ((mirrored ? mode.resolutionX - 1 - x : x) * step + shift) % WIDTH;
        char* pixel = &image[y * getStride() + x * getBytesPerPixel()];
        std::memcpy(pixel, &source[(y * step * WIDTH + column) * getBytesPerPixel()], getBytesPerPixel());
        if (mode.pixelFormat != ONI_PIXEL_FORMAT_DEPTH_100_UM) continue;
        auto& reading = *reinterpret_cast<uint16_t*>(pixel);
        reading = reading < 6553 ? reading * 10 : 0;
      }
    return image;
  }

  void produceFrames() {
    auto image = renderImage();
    auto period = microseconds(1000000 / FPS);
    for (auto periodIndex = steady_clock::now().time_since_epoch() / period; running;) {
      periodIndex = steady_clock::now().time_since_epoch() / period + 1;
      std::this_thread::sleep_until(steady_clock::time_point(periodIndex * period));
      std::string state = readFile("state");
      auto contains = [&](const char* word) { return state.find(word) != std::string::npos; };
      if (contains("crash")) std::abort();
      if (contains("stall") || contains("unplugged")) continue;
      OniFrame* frame = getServices().acquireFrame();
      if (contains(isDepth() ? "covered" : "dark")) std::memset(frame->data, !isDepth(), image.size());
      else std::memcpy(frame->data, image.data(), image.size());
      frame->sensorType = sensor;
      frame->timestamp = (periodIndex * period).count();
      frame->frameIndex = ++index;
      frame->width = mode.resolutionX;
      frame->height = mode.resolutionY;
      frame->videoMode = mode;
      frame->croppingEnabled = frame->cropOriginX = frame->cropOriginY = 0;
      frame->stride = getStride();
      raiseNewFrame(frame);
      getServices().releaseFrame(frame);
    }
  }

  OniSensorType sensor;
  OniVideoMode mode;
  int mirrored = 1, index = 0, padding = hasState("padded") ? PADDING : 0;
  std::atomic<bool> running{false};
  std::thread thread;
};

class Device : public DeviceBase {
 public:
  OniStatus getSensorInfoList(OniSensorInfo** list, int* count) override {
    *list = sensors;
    *count = hasState("no-color") ? 1 : 2;
    return ONI_STATUS_OK;
  }

  StreamBase* createStream(OniSensorType sensor) override {
    hasDepth |= sensor == ONI_SENSOR_DEPTH;
    return new Stream(sensor, sensor == ONI_SENSOR_DEPTH ? depthModes[0] : colorModes[0]);
  }

  void destroyStream(StreamBase* stream) override { delete stream; }

  OniStatus getProperty(int id, void* data, int* size) override {
    if (id != ONI_DEVICE_PROPERTY_IMAGE_REGISTRATION) return ONI_STATUS_NOT_SUPPORTED;
    return writeValue(registration.load(), data, size);
  }

  OniStatus setProperty(int id, const void* data, int) override {
    if (id != ONI_DEVICE_PROPERTY_IMAGE_REGISTRATION || !hasDepth) return ONI_STATUS_NOT_SUPPORTED;
    if (!hasState("no-registration")) registration = *static_cast<const int*>(data);
    return ONI_STATUS_OK;
  }

 private:
  bool hasDepth = false;
  OniPixelFormat depthFormat = hasState("tenths") ? ONI_PIXEL_FORMAT_DEPTH_100_UM : ONI_PIXEL_FORMAT_DEPTH_1_MM;
  OniVideoMode depthModes[2] = {{depthFormat, 320, 240, FPS}, {depthFormat, WIDTH, HEIGHT, FPS}};
  OniVideoMode colorModes[3] = {{ONI_PIXEL_FORMAT_RGB888, 320, 240, FPS},
                                 {ONI_PIXEL_FORMAT_JPEG, WIDTH, HEIGHT, FPS},
                                 {ONI_PIXEL_FORMAT_RGB888, WIDTH, HEIGHT, FPS}};
  OniSensorInfo sensors[2] = {{ONI_SENSOR_DEPTH, 2, depthModes}, {ONI_SENSOR_COLOR, 3, colorModes}};
};

class Driver : public DriverBase {
 public:
  using DriverBase::DriverBase;

  OniStatus initialize(DeviceConnectedCallback connected, DeviceDisconnectedCallback disconnected,
                       DeviceStateChangedCallback changed, void* cookie) override {
    DriverBase::initialize(connected, disconnected, changed, cookie);
    pollConnection();
    pollingThread = std::thread([this] {
      for (; running; pollConnection()) std::this_thread::sleep_for(milliseconds(100));
    });
    return ONI_STATUS_OK;
  }

  DeviceBase* deviceOpen(const char*, const char*) override {
    hangIf("hang-on-open");
    return hasState("busy") || hasState("unplugged") ? nullptr : new Device;
  }

  void deviceClose(DeviceBase* device) override { delete device; }

  void shutdown() override {
    running = false;
    if (pollingThread.joinable()) pollingThread.join();
  }

 private:
  void pollConnection() {
    if (plugged != hasState("unplugged")) return;
    plugged = !plugged;
    plugged ? deviceConnected(&info) : deviceDisconnected(&info);
  }

  OniDeviceInfo info{"test://0", "Test", "camera",
                     uint16_t(hasState("orbbec") ? 0x2bc5 : 0x1d27), 0};
  bool plugged = false;
  std::atomic<bool> running{true};
  std::thread pollingThread;
};

}  // namespace

ONI_EXPORT_DRIVER(Driver)
