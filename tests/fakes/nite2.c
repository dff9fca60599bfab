/* A mock of libNiTE2 and libOpenNI2 that tracks three users, in the layout of NiteCTypes.h. */
#include <unistd.h>

enum { USER_COUNT = 3, JOINT_COUNT = 15, TRACKED = 2 };

struct joint { int type; float position[3], confidence, orientation[4], orientation_confidence; };
struct user {
    short id;
    float bounding_box[6], center_of_mass[3];
    int state;
    struct { struct joint joints[JOINT_COUNT]; int state; } skeleton;
    struct { int type, state; } poses[2];
};
struct frame {
    int user_count;
    struct user *users;
    struct { short *pixels; int width, height, stride; } map;
    void *depth;
    unsigned long long timestamp_us;
};

static struct user users[USER_COUNT];
static struct frame frame = {.user_count = USER_COUNT, .users = users, .timestamp_us = 1500000};

int oniInitialize(int version) { return 0; }
int niteInitialize(void) { return 0; }
int niteInitializeUserTracker(void **tracker) { return 0; }
int niteUserTrackerFrameRelease(void *tracker, struct frame *released) { return 0; }

int niteStartSkeletonTracking(void *tracker, short id)
{
    struct user *user = &users[id - 1];
    user->skeleton.state = TRACKED;
    for (int index = 0; index < JOINT_COUNT; index++)
        user->skeleton.joints[index] = (struct joint){index, {1000 * id, 100 * index, 3000}, 1};
    return 0;
}

int niteReadUserTrackerFrame(void *tracker, struct frame **result)
{
    usleep(33000);
    for (int index = 0; index < USER_COUNT; index++)
        users[index].id = index + 1;
    *result = &frame;
    return 0;
}
