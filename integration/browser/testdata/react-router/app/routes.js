import { route } from "@react-router/dev/routes";

export default ["host", "confined", "stream", "cards", "page"].map((name) => route(name, `routes/${name}.jsx`));
