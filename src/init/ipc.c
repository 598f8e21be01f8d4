/* System V's objects are memory that no kill frees. Where the kernel has not let us bound them, a workload could fill
 * its limit with them for good. */
#include "base/process.h"
#include "init/process.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

/* Each INFO gives the highest index in use, and STAT_ANY the id at an index. */
static void remove_all(void) {
    union {
        struct shmid_ds segment;
        struct msqid_ds queue;
        struct semid_ds semaphores;
    } found;
    for (int index = shmctl(0, SHM_INFO, &found.segment); index >= 0; index--)
        shmctl(shmctl(index, SHM_STAT_ANY, &found.segment), IPC_RMID, NULL);
    for (int index = msgctl(0, MSG_INFO, &found.queue); index >= 0; index--)
        msgctl(msgctl(index, MSG_STAT_ANY, &found.queue), IPC_RMID, NULL);
    for (int index = semctl(0, 0, SEM_INFO, &found.semaphores); index >= 0; index--)
        semctl(semctl(index, 0, SEM_STAT_ANY, &found.semaphores), 0, IPC_RMID);
}

/* Only their maker may. No process of the workload's is there to hold the child up. */
void lz_init_remove_ipc(const LzInit *init) {
    uid_t uid = init->account.uid;
    pid_t pid = fork();
    if (pid > 0)
        lz_process_reap(pid);
    if (pid != 0)
        return;
    if (setresuid(uid, uid, uid) == 0)
        remove_all();
    _exit(0);
}
