/* Prints the messages of one topic, with libzmq alone.
 *
 *   cc subscriber.c -o subscriber -lzmq
 *   ./subscriber [ENDPOINT [TOPIC]]
 *
 * "action/" is every action and "action/clap/" is that one alone, so a program
 * that only reacts to a label needs no JSON parser.
 */
#include <stdio.h>
#include <string.h>
#include <zmq.h>

static int report_error(const char *context)
{
    fprintf(stderr, "%s: %s\n", context, zmq_strerror(zmq_errno()));
    return 1;
}

int main(int argc, char **argv)
{
    const char *endpoint = argc > 1 ? argv[1] : "tcp://127.0.0.1:5556";
    const char *topic = argc > 2 ? argv[2] : "action/";

    void *socket = zmq_socket(zmq_ctx_new(), ZMQ_SUB);
    if (!socket || zmq_setsockopt(socket, ZMQ_SUBSCRIBE, topic, strlen(topic)) != 0)
        return report_error(topic);
    if (zmq_connect(socket, endpoint) != 0)
        return report_error(endpoint);

    /* A message has two parts, the topic and a JSON object. Neither ends in a NUL. */
    zmq_msg_t part;
    zmq_msg_init(&part);
    while (zmq_msg_recv(&part, socket, 0) >= 0) {
        fwrite(zmq_msg_data(&part), 1, zmq_msg_size(&part), stdout);
        putchar(zmq_msg_more(&part) ? '\t' : '\n');
        fflush(stdout);
    }
    return report_error("receiving");
}
