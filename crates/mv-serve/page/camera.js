// Taking a photo with the device's camera.

import { actions, button, element } from "./widgets.js";

/** Shows the camera in `place`, and gives the photo that is taken, or null. The camera is off again by then. */
export async function takePhoto(place) {
  if (!navigator.mediaDevices) throw new Error("a browser allows the camera only on localhost or over HTTPS");
  const wish = { video: { width: { ideal: 1280 }, facingMode: "environment" } };
  const stream = await navigator.mediaDevices.getUserMedia(wish).catch((cause) => {
    throw new Error(`the camera cannot be used: ${cause.message}`);
  });
  const video = element("video", { playsinline: true, "aria-label": "The camera's picture" });
  const done = new AbortController();
  try {
    video.srcObject = stream;
    await video.play();
    const isTaken = await new Promise((resolve) => {
      const take = button("Take the photo", () => resolve(true), { class: "primary" });
      place.replaceChildren(video, actions(take, button("Cancel", () => resolve(false))));
      take.focus();
      // The camera must not stay on once its picture has left the page.
      const watcher = new MutationObserver(() => video.isConnected || resolve(false));
      watcher.observe(document.body, { childList: true, subtree: true });
      done.signal.onabort = () => watcher.disconnect();
      if (!video.isConnected) resolve(false);
    });
    const time = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
    return isTaken ? await jpegOf(video, video.videoWidth, video.videoHeight, `camera-${time}.jpg`) : null;
  } finally {
    done.abort();
    stream.getTracks().forEach((track) => track.stop());
  }
}

/** What a video or an image shows now, as a JPEG file of this name. */
export async function jpegOf(source, width, height, name) {
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").drawImage(source, 0, 0);
  return new File([await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95))], name);
}
